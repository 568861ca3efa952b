#include <algorithm>
#include <array>
#include <map>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/cyclictest_unit.hpp"
#include "libbc635/formats/samples.hpp"
#include "libbc635/formats/summary.hpp"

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

using VerboseThreads = std::map<std::int64_t, VerboseThread>;

/// Standard error can break into a row, which then shares its line with a message.
void refuse_buried_row(std::string_view line, std::size_t number) {
    for (std::size_t at = line.find(':', 1); at != std::string_view::npos; at = line.find(':', at + 1)) {
        std::string_view rest = line.substr(at + 1);
        if (!is_digit(line[at - 1]) || rest.empty() || !is_blank(rest[0])) {
            continue;
        }
        const std::string_view cycle = take_word(rest);
        if (cycle.ends_with(':') && to_integer(cycle.substr(0, cycle.size() - 1))) {
            throw bad_input("line {}: {} has a sample among other text; give it a line of its own", number,
                            quote(line));
        }
    }
}

/// The T: lines that -q adds count every sample, also those that have no row. Old releases print none for the last,
/// which is Act:. Lines that cannot be of this run are left for the next.
void complete_from_summary(Result& result, VerboseThreads& threads, Lines& lines, const Surroundings& around,
                           std::int64_t unit_ns) {
    bool is_other_run = false;
    Lines below = visit_lines_below(lines, [&](std::string_view line) {
        is_other_run = is_other_run || announces_cyclictest(line);
        if (!is_other_run && after_label(line, "# Break value:")) {
            note_cyclictest_break(result);
        }
    });
    if (is_other_run || below.done() || !starts_cyclictest_summary(below)) {
        return;
    }
    std::vector<std::optional<std::int64_t>> last_samples;
    for (Lines line = below; last_samples.size() < threads.size(); line.advance()) {
        std::string_view rest = after_inner_label(line.text(), "Act:").value_or("");
        last_samples.push_back(to_integer(take_word(rest)));
        if (line.done()) {
            return;
        }
    }
    Result summary;
    try {
        summary = read_cyclictest_summary(below, around);
    } catch (const Error&) {
        return;
    }
    const auto covers = [](const Series& stated, const VerboseThreads::value_type& thread) {
        const Series rows = thread.second.counter.series();
        return rows.count() == 0 ||
               (stated.count() >= rows.count() && stated.min_ns <= rows.min_ns && stated.max_ns >= rows.max_ns);
    };
    if (!std::ranges::equal(summary.series, threads, covers)) {
        return;
    }
    std::size_t place = 0;
    for (auto& [number, thread] : threads) {
        const Series& stated = summary.series[place];
        const std::optional<std::int64_t> last = last_samples[place++];
        SampleCounter& counter = thread.counter;
        if (stated.max_ns > counter.series().max_ns) {
            counter.add(*stated.max_ns);
        }
        if (stated.min_ns && stated.min_ns < counter.series().min_ns) {
            counter.add(*stated.min_ns);
        }
        if (last && counter.count() + thread.skipped + 1 == stated.count()) {
            counter.add(scaled_ns(*last, unit_ns));
        }
        thread.skipped = stated.count() - std::min(stated.count(), counter.count());
    }
    if (!summary.complete) {
        note_cyclictest_break(result);
    }
    result.conditions = std::move(summary.conditions);
    lines = below;
}

}  // namespace

bool starts_cyclictest_verbose(const Lines& lines) {
    const std::string_view line = lines.text();
    return is_digit(line[0]) && (has_text(line, ": ") || has_text(line, ":\t")) && parse_verbose_row(line);
}

Result read_cyclictest_verbose(Lines& lines, const Surroundings& around) {
    const CyclictestUnit unit(around);
    if (const auto& above = around.above.lines(); !above.empty() && above.back().number + 1 == lines.number()) {
        refuse_buried_row(above.back().text, above.back().number);
    }
    VerboseThreads threads;
    Lines end = lines;
    while (!lines.done() && !lines.is_far_from(end)) {
        const std::string_view line = lines.text().substr(lines.text().starts_with("^C") ? 2 : 0);
        const auto row = parse_verbose_row(trim(line));
        if (!row) {
            if (starts_any_run(lines)) {
                break;
            }
            if (is_digit(lines.text()[0]) && (has_text(line, ":") || to_integer(line)) &&
                line.find_first_not_of(" \t:0123456789") == std::string_view::npos) {
                throw bad_input("{} is not 'thread: cycle: latency'; it is damaged or cut short", quote(line));
            }
            refuse_buried_row(line, lines.number());
            if (announces_cyclictest(line) || is_prompt(line)) {
                break;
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
        // Old releases start with a row that is no sample.
        if (row->cycle != 0 || row->latency != 0) {
            thread.counter.add(scaled_ns(row->latency, unit.ns()));
        }
        lines.advance();
        end = lines;
    }
    lines = end;
    Result result = imported_result("cyclictest");
    complete_from_summary(result, threads, lines, around, unit.ns());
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
