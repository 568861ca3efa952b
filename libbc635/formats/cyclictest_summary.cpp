#include <algorithm>
#include <utility>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/cyclictest_unit.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/summary.hpp"
#include "libbc635/result/result_format.hpp"

/// Lines such as "T: 0 ( 4101) P:80 I:1000 C: 60000 Min: 2 Act: 4 Avg: 3 Max: 41", which cyclictest prints by default.
/// signaltest's lack I:, and jitterdebugger's have the CPU as A:.
namespace bc635 {
namespace {

/// Where the thread's line starts. A ^C, a cursor move or an unknown prefix may stand before it.
std::size_t find_thread_line(std::string_view line) {
    for (std::size_t at = line.find("T:"); at != std::string_view::npos; at = line.find("T:", at + 1)) {
        const std::string_view rest = line.substr(at + 2);
        const std::size_t open = leading_length(rest, [](char c) { return is_blank(c) || is_digit(c); });
        if (open < rest.size() && rest[open] == '(' && open > leading_length(rest, is_blank)) {
            return at;
        }
    }
    return std::string_view::npos;
}

/// The figures of a line, found in one pass, since a long run has millions of lines. Those that it lacks are empty.
struct ThreadFields {
    std::string_view thread, id, interval, cpu, count, min, mean, max;

    explicit ThreadFields(std::string_view line) {
        for (std::size_t at = 1; at < line.size(); ++at) {
            if (line[at] != ':' && line[at] != '(') {
                continue;
            }
            std::string_view* const field = line[at] == '(' ? &id : field_after(line.substr(0, at));
            at += leading_length(line.substr(at + 1), is_blank);
            const std::string_view rest = line.substr(at + 1);
            const std::size_t length = leading_length(rest, [](char c) { return is_digit(c) || c == '.' || c == '-'; });
            if (field != nullptr && field->empty()) {
                *field = rest.substr(0, length);
            }
            at += length;
        }
    }

private:
    std::string_view* field_after(std::string_view start) {
        switch (start.back()) {
            case 'T':
                return &thread;
            case 'I':
                return count.empty() ? &interval : nullptr;
            case 'A':
                return &cpu;
            case 'C':
                return &count;
            default:
                return start.ends_with("Min")   ? &min
                       : start.ends_with("Avg") ? &mean
                       : start.ends_with("Max") ? &max
                                                : nullptr;
        }
    }
};

/// What the lines have in common, which no series holds.
struct ThreadLineFacts {
    std::int64_t unit_ns = kMicrosecond;
    std::string_view tool = "cyclictest";
    std::optional<std::int64_t> interval_us;
    bool intervals_differ = false;
};

SummaryRow thread_row(const ThreadFields& fields, ThreadLineFacts& facts) {
    const auto count = to_integer(fields.count);
    const auto min = to_integer(fields.min);
    const auto max = to_integer(fields.max);
    if (!count || *count < 0 || !min || !max) {
        throw bad_input("the line lacks its C:, Min: or Max:; it is damaged or cut short");
    }
    Series figures{.stage = "user", .min_ns = scaled_ns(*min, facts.unit_ns), .max_ns = scaled_ns(*max, facts.unit_ns)};
    if (const auto whole = to_integer(fields.mean)) {
        figures.mean_ns = scaled_ns(*whole, facts.unit_ns);
    } else if (const auto mean = to_number(fields.mean)) {
        figures.mean_ns = scaled_ns(*mean, facts.unit_ns);
    }
    if (const auto interval_us = to_integer(fields.interval)) {
        facts.intervals_differ = facts.intervals_differ || facts.interval_us.value_or(*interval_us) != *interval_us;
        facts.interval_us = interval_us;
    } else if (const auto cpu = to_integer(fields.cpu); cpu >= 0 && cpu <= kLargestCpuInFile) {
        facts.tool = "jitterdebugger";
        figures.cpu = static_cast<int>(*cpu);
    } else {
        facts.tool = "signaltest";
    }
    SummaryRow row{to_integer(fields.thread).value_or(0), *count, to_integer(fields.id).value_or(0)};
    row.stages.push_back({std::move(figures), *count, facts.unit_ns});
    return row;
}

std::optional<SummaryRow> read_thread_line(Lines& lines, ThreadLineFacts& facts) {
    const std::size_t start = find_thread_line(lines.text());
    if (start == std::string_view::npos) {
        return std::nullopt;
    }
    std::string_view line = lines.text().substr(start);
    const std::size_t next_start = find_thread_line(line.substr(1));
    const bool has_next = next_start != std::string_view::npos;
    line = line.substr(0, has_next ? next_start + 1 : line.size());
    const ThreadFields fields(line);
    // A mailer wraps the line.
    if (!has_next && fields.max.empty()) {
        const Lines below = lines.next();
        if (find_thread_line(below.text()) == std::string_view::npos) {
            SummaryRow row = thread_row(ThreadFields(fmt::format("{} {}", line, below.text())), facts);
            lines = below.next();
            return row;
        }
    }
    if (lines.is_unfinished() && width_and_padding(line, "Min:").second > 1 && !has_text(line, "\t") &&
        width_and_padding(line, "Max:").first < 8) {
        throw bad_input("the file is cut short in a maximum; copy it again");
    }
    SummaryRow row = thread_row(fields, facts);
    lines.skip(start + line.size());
    return row;
}

/// "# Break thread: 4102" and "# Break value: 541" follow the lines of a run that -b ended.
void read_break(Result& result, const Lines& below, const std::vector<std::int64_t>& ids, std::int64_t unit_ns) {
    std::size_t place = ids.size() == 1 ? 0 : ids.size();
    visit_lines_below(below, [&](std::string_view line) {
        if (auto id = after_label(line, "# Break thread:")) {
            place = std::ranges::find(ids, to_integer(take_word(*id)).value_or(-1)) - ids.begin();
        } else if (auto value = after_label(line, "# Break value:")) {
            note_cyclictest_break(result);
            if (const auto latency = to_integer(take_word(*value)); latency > 0 && place < ids.size()) {
                include_stated_latency(result.series[place], scaled_ns(*latency, unit_ns), 0);
            }
        }
    });
}

}  // namespace

void note_cyclictest_break(Result& result) {
    if (std::exchange(result.complete, false)) {
        add_warning(result, "cyclictest stopped early, at the limit of its -b");
    }
}

bool starts_cyclictest_summary(const Lines& lines) {
    const std::string_view line = lines.text();
    // A mailer may have wrapped it before Act:.
    return find_thread_line(line) != std::string_view::npos && has_text(line, "C:") &&
           (has_text(line, "Act:") || has_text(line, "Avg:") || !has_text(line, "Max:"));
}

Result read_cyclictest_summary(Lines& lines, const Surroundings& around) {
    // In the first line, no large figure fills its place yet. A histogram below takes its unit from it too.
    const CyclictestUnit unit(around, lines.text());
    around.above.add(lines);
    ThreadLineFacts facts{unit.ns()};
    std::vector<SummaryRow> rows = read_refreshes(
        lines, [&](Lines& at) { return read_thread_line(at, facts); }, announces_cyclictest);
    Result result = imported_result(facts.tool);
    if (!facts.intervals_differ && facts.interval_us > 0 && facts.interval_us <= kSecond) {
        result.conditions.set("period_ns", *facts.interval_us * kMicrosecond);
    }
    if (rows.back().key != std::ssize(rows) - 1) {
        add_warning(result, fmt::format("the last line is of thread {}, but there are lines of only {} threads",
                                        rows.back().key, rows.size()));
    }
    const std::vector<std::int64_t> ids = mapped(rows, [](const SummaryRow& row) { return row.identity; });
    add_summary_rows(result, std::move(rows));
    read_break(result, lines, ids, facts.unit_ns);
    unit.check(result, false);
    return result;
}

}  // namespace bc635
