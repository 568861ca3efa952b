#include <array>
#include <map>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/cyclictest_unit.hpp"
#include "libbc635/formats/samples.hpp"

/// What cyclictest -v prints for each sample: "thread: cycle: latency".
namespace bc635 {
namespace {

struct VerboseRow {
    std::int64_t thread;
    std::int64_t cycle;
    std::int64_t latency;
};

std::optional<VerboseRow> parse_verbose_row(std::string_view line) {
    std::array<std::int64_t, 3> values{};
    for (std::int64_t& value : values) {
        const bool is_last = &value == &values.back();
        const std::size_t length = leading_length(line, [](char c) { return is_digit(c) || c == '-'; });
        const auto number = to_integer(line.substr(0, length));
        const auto rest = after_label(line.substr(length), " :");
        // A time of day has zeros where these have blanks. With --smi, a fourth figure follows.
        if (!number || (length > 1 && line[0] == '0') || (!is_last && (!rest || *number < 0)) ||
            (is_last && length < line.size() && !rest && !is_remark(trim(line.substr(length))))) {
            return std::nullopt;
        }
        value = *number;
        line = rest.value_or("");
    }
    return VerboseRow{values[0], values[1], values[2]};
}

struct VerboseThread {
    SampleCounter counter;
    std::int64_t cycle = -1;
    std::uint64_t skipped = 0;
};

}  // namespace

bool starts_cyclictest_verbose(const Lines& lines) {
    const std::string_view line = lines.text();
    return is_digit(line[0]) && (has_text(line, ": ") || has_text(line, ":\t")) && parse_verbose_row(line);
}

Result read_cyclictest_verbose(Lines& lines, const Surroundings& around) {
    const CyclictestUnit unit(around);
    std::map<std::int64_t, VerboseThread> threads;
    Lines end = lines;
    while (!lines.done() && !lines.is_far_from(end)) {
        const std::string_view line = lines.text().substr(lines.text().starts_with("^C") ? 2 : 0);
        const auto row = parse_verbose_row(trim(line));
        if (!row) {
            if (starts_any_run(lines) || announces_cyclictest(line) || is_prompt(line)) {
                break;
            }
            if (is_digit(lines.text()[0]) && (has_text(line, ":") || to_integer(line)) &&
                line.find_first_not_of(" \t:0123456789") == std::string_view::npos) {
                throw bad_input("{} is not 'thread: cycle: latency'; it is damaged or cut short", quote(line));
            }
            lines.advance();
            continue;
        }
        VerboseThread& thread = threads[row->thread];
        check_column_count(threads.size());
        if (row->cycle <= thread.cycle) {
            break;
        }
        thread.skipped += thread.cycle < 0 ? 0 : row->cycle - thread.cycle - 1;
        thread.cycle = row->cycle;
        thread.counter.add(scaled_ns(row->latency, unit.ns()));
        lines.advance();
        end = lines;
    }
    lines = end;
    Result result = imported_result("cyclictest");
    for (const auto& [number, thread] : threads) {
        Series& series = result.series.emplace_back(thread.counter.series(unit.ns()));
        series.stage = "user";
        series.missed = thread.skipped;
        if (thread.skipped > 0) {
            add_warning(result, fmt::format("thread {} lacks the lines of {} cycles, as with -o; they count as missed",
                                            number, format_count(thread.skipped)));
        }
    }
    unit.check(result, false);
    return result;
}

}  // namespace bc635
