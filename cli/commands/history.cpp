#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/text_table.hpp"
#include "analysis/views/time_quality_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/history_link.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635::cli {
namespace {

constexpr int kPeriodsInSpan = 100;
constexpr std::size_t kWorstPeriodsListed = 10;

struct WorstPeriod {
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
    const Series* series = nullptr;  ///< The one with the worst sample.
};

std::vector<WorstPeriod> worst_periods(const HistorySpan& span) {
    std::vector<WorstPeriod> periods;
    for (const Result& column : span.columns) {
        const auto worst = std::ranges::max_element(column.series, {}, &Series::max_ns);
        if (worst != column.series.end() && worst->max_ns) {
            const std::int64_t start_ns = column.started_unix_ns.value_or(span.from_ns);
            const bool is_last = &column == &span.columns.back();
            periods.push_back(
                {start_ns, (is_last ? std::nullopt : (&column)[1].started_unix_ns).value_or(span.to_ns), &*worst});
        }
    }
    std::ranges::stable_sort(periods, std::greater{}, [](const WorstPeriod& one) { return one.series->max_ns; });
    periods.resize(std::min(periods.size(), kWorstPeriodsListed));
    return periods;
}

Value history_value(const HistorySpan& span) {
    const Value worst = mapped<Value>(worst_periods(span), [](const WorstPeriod& period) {
        const auto& [start_ns, end_ns, series] = period;
        const auto& at_ns = series->max_at_unix_ns;
        return Value::Object{{"start", format_precise_time(start_ns)},
                             {"end", format_precise_time(end_ns)},
                             {"max_ns", series->max_ns},
                             {"max_at", at_ns ? Value(format_precise_time(*at_ns)) : Value()},
                             {"stage", series->stage},
                             {"cpu", series->cpu},
                             {"count", series->count()},
                             {"missed", series->missed}};
    });
    return Value::Object{{"format", "bc635-history"},
                         {"version", 1},
                         {"measurement", span.measurement.empty() ? Value() : Value(span.measurement)},
                         {"from", format_precise_time(span.from_ns)},
                         {"to", format_precise_time(span.to_ns)},
                         {"measured_ns", span.result.duration_ns},
                         {"simulated", span.result.simulated},
                         {"warnings", span.result.warnings},
                         {"worst", worst},
                         {"incidents", array_of(span.incidents)},
                         {"gaps", array_of(span.gaps)},
                         {"card_time", array_of(span.readings)}};
}

std::string latency_cell(std::optional<std::int64_t> ns) {
    return format_interval(ns ? std::optional(Interval{*ns, *ns}) : std::nullopt);
}

std::string length_cell(std::int64_t start_ns, std::optional<std::int64_t> end_ns) {
    const std::int64_t length_ns = end_ns.value_or(start_ns) - start_ns;
    const std::int64_t unit = length_ns < kMillisecond ? kMicrosecond : kMillisecond;
    return end_ns ? format_duration(length_ns / unit * unit) : "open";
}

std::string history_section(const std::string& title, const std::vector<TableRow>& rows, std::string_view alignment) {
    return rows.size() == 1 ? fmt::format("\n{}: none\n", title)
                            : fmt::format("\n{}\n{}", title, format_table(rows, alignment));
}

std::string history_text(const HistorySpan& span) {
    const auto of = [](const std::string& name) { return name.empty() ? "" : " of " + printable(name); };
    std::vector<TableRow> worst{{"start", "length", "max", "missed", "where", "worst at"}};
    for (const auto& [start_ns, end_ns, series] : worst_periods(span)) {
        worst.push_back(
            {format_time(start_ns), length_cell(start_ns, end_ns), latency_cell(series->max_ns),
             format_count(series->missed),
             printable(series_title(*series)) + (series->cpu ? fmt::format(" on CPU {}", *series->cpu) : ""),
             series->max_at_unix_ns ? format_precise_time(*series->max_at_unix_ns) : "-"});
    }
    std::vector<TableRow> incidents{{"start", "length", "max", "kind", "what"}};
    for (const Incident& one : span.incidents) {
        incidents.push_back({format_time(one.start_ns), length_cell(one.start_ns, one.end_ns), latency_cell(one.max_ns),
                             printable(one.kind) + of(one.measurement),
                             condition_text("summary", one.details["summary"])});
    }
    std::vector<TableRow> gaps{{"start", "length", "reason", "in"}};
    for (const Gap& one : span.gaps) {
        gaps.push_back({format_time(one.start_ns), length_cell(one.start_ns, one.end_ns), printable(one.reason),
                        one.capture.empty() ? "samples" + of(one.measurement) : "packets" + of(one.capture)});
    }
    return fmt::format("History{} from {} to {}; {} of it was measured\n", of(span.measurement),
                       format_time(span.from_ns), format_time(span.to_ns),
                       length_cell(0, span.result.duration_ns.value_or(0))) +
           simulated_notice(span.result) + history_section("Worst periods", worst, "lrrrl") +
           history_section("Incidents", incidents, "lrrl") + history_section("Gaps", gaps, "lrl") +
           time_quality_text(span.readings);
}

}  // namespace

Command history_command(const Context& context) {
    const auto query = std::make_shared<HistoryQuery>(HistoryQuery{.columns = kPeriodsInSpan});
    return {.name = "history",
            .help = "List the worst periods, the incidents, and the times when nothing was measured",
            .examples = {"bc635ctl history --from -24h"},
            .settings = span_settings(*query),
            .run = [&context, query] {
                const HistorySpan span = read_history(context, *query);
                if (!context.json) {
                    std::ranges::for_each(span.result.warnings, warn);
                }
                print(context.json ? to_indented_json(history_value(span)) : history_text(span));
                return kExitDone;
            }};
}

}  // namespace bc635::cli
