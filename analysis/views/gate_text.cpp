#include "analysis/views/gate_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

std::string gate_subject(const GateEntry& entry) {
    return printable(series_title({.name = entry.name, .stage = entry.stage})) + on_cpu(entry.cpu) +
           (entry.thread ? fmt::format(", thread {}", *entry.thread) : "") +
           (entry.column ? fmt::format(", column {}", *entry.column) : "");
}

TableRow gate_row(const CheckedLimit& checked) {
    const GateEntry& worst = checked.worst();
    const auto alike = std::ranges::count(checked.entries, worst.outcome, &GateEntry::outcome);
    return {printable(checked.limit.text), std::string(name_of(worst.outcome)),
            fmt::format("{} of {}", alike, checked.entries.size()),
            (worst.baseline ? gate_figure(checked.limit, worst.baseline) + " -> " : "") +
                gate_figure(checked.limit, worst.value),
            gate_subject(worst)};
}

std::string describe_offender(const GateLimit& limit, const GateEntry& entry) {
    std::string text = fmt::format("{} is {} for {} in {}", limit.name, gate_figure(limit, entry.value),
                                   gate_subject(entry), quote(entry.run));
    if (entry.allowed) {
        text += fmt::format(", and the limit is {}", gate_figure(limit, entry.allowed));
    }
    if (entry.rise) {
        text += fmt::format(", in the median rounds; it moved by {}",
                            limit.figure == GateLimit::Figure::kMissed
                                ? fmt::format("{:+} to {:+}", entry.rise->low_ns, entry.rise->high_ns)
                                : format_shift(entry.rise));
    }
    if (!entry.reason.empty()) {
        text += "; " + entry.reason;
    }
    if (entry.max_ns && entry.max_at_unix_ns) {
        text += fmt::format("; its worst sample was {} at {}", format_interval(Interval{*entry.max_ns, *entry.max_ns}),
                            format_precise_time(*entry.max_at_unix_ns));
    }
    return text;
}

}  // namespace

std::string gate_figure(const GateLimit& limit, const std::optional<Interval>& range) {
    if (!range) {
        return "unknown";
    }
    return limit.figure == GateLimit::Figure::kMissed ? format_count(range->low_ns) : format_interval(range);
}

std::string format_gate(const Gate& gate) {
    std::vector<TableRow> rows{{"limit", "verdict", "series", "worst", "where"}};
    for (const CheckedLimit& checked : gate.limits) {
        rows.push_back(gate_row(checked));
    }
    const CheckedLimit& worst = gate.worst();
    return fmt::format(
        "{}{}\n{}: {}\n", format_table(rows, "l"),
        gate.of_single_runs ? "One run a side cannot tell a change from chance; 'bc635ctl experiment' can.\n" : "",
        name_of(gate.outcome()),
        gate.outcome() == GateOutcome::kPass ? "every limit holds" : describe_offender(worst.limit, worst.worst()));
}

}  // namespace bc635
