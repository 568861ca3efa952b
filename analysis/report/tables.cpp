#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/report/findings.hpp"
#include "analysis/report/markup.hpp"
#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/result_figures.hpp"
#include "analysis/views/rounds_text.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635::plots {
namespace {

std::vector<NamedQuantile> listed_quantiles() {
    std::vector<NamedQuantile> quantiles(kReportedQuantiles.begin(), kReportedQuantiles.end());
    quantiles.push_back({"p99.999", {999'990'000}});
    return quantiles;
}

void explain_grey(Table& table, std::string_view meaning) {
    const auto has_grey = [](const Row& row) {
        return std::ranges::count(row.cells, std::string_view("faint"), &Phrase::tone) > 0;
    };
    if (std::ranges::any_of(table.rows, has_grey)) {
        table.caption += fmt::format(" A grey one {}.", meaning);
    }
}

Row percentile_row(const Curve& curve, std::optional<std::size_t> index) {
    const Series& series = curve.series;
    const auto if_any = [&](const std::optional<Interval>& figure) {
        return series.has_samples() ? figure : std::nullopt;
    };
    Row row{{{curve.name},
             {typeset(format_samples(series))},
             {typeset(format_missed(series, knows_missed(curve.run->result))), series.missed > 0 ? "warn" : ""},
             {interval_text(if_any(minimum_of(series)))}},
            index};
    const std::uint64_t due = series.count() + series.missed_histogram.count();
    for (const NamedQuantile& named : listed_quantiles()) {
        const bool is_maximum = due > 0 && rank_of(named.quantile, due) >= due;
        row.cells.push_back({interval_text(series.percentile_with_missed(named.quantile)), is_maximum ? "faint" : ""});
    }
    row.cells.push_back({interval_text(if_any(maximum_of(series)))});
    return row;
}

Table percentile_table(const Subject& subject, bool muted_too) {
    const bool of_packets = std::ranges::all_of(
        subject.runs, [](const NamedResult* run) { return counted_things(run->result) == "packets"; });
    Table table{.id = "percentiles",
                .title = "Percentiles",
                .caption = of_packets ? "Each lies in the range given. Missed packets are in none."
                                      : "Each lies in the range given. Overflows and missed alarms count.",
                .headings = {"series", "samples", "missed", "minimum"}};
    for (const NamedQuantile& named : listed_quantiles()) {
        table.headings.emplace_back(named.name);
    }
    table.headings.emplace_back("maximum");
    for (const Curve& total : subject.totals) {
        table.rows.push_back(percentile_row(total, std::nullopt));
    }
    const std::vector<std::size_t> order = worst_first(subject.curves);
    for (std::size_t i = 0; i < order.size(); ++i) {
        const std::size_t index = order.size() > kColours ? order[i] : i;
        if (muted_too || !subject.curves[index].muted) {
            table.rows.push_back(percentile_row(subject.curves[index], index));
        }
    }
    if (order.size() > kColours) {
        table.title += muted_too ? ", worst first" : fmt::format(" of the worst {} of {}", kColours, order.size());
    }
    explain_grey(table, "is only the maximum, for want of samples");
    return table;
}

std::string_view tone_of_finding(std::string_view name) {
    return name == "worse" ? "bad" : name == "better" ? "good" : name == "same" ? "" : "faint";
}

Table change_table(const Subject& subject) {
    Table table{.id = "changes",
                .title = "Changes over the rounds",
                .caption = "A smaller change than these rounds could show may have gone unnoticed.",
                .text_columns = 2};
    for (const Comparison& one : subject.comparisons) {
        for (const Contest* contest : {one.all_cpus(), one.judgement.worst_cpu}) {
            if (contest == nullptr || !one.matchup->has_enough_rounds()) {
                continue;
            }
            const std::vector<TableRow> rows = change_rows(one.judgement, *contest);
            table.headings = rows.front();
            table.headings.insert(table.headings.begin(), "");
            const std::string cpu = contest == one.all_cpus() ? "" : ", worst: " + contest->place();
            for (const TableRow& cells : std::span(rows).subspan(1)) {
                Row& row = table.rows.emplace_back(Row{{{side_name(one.candidate, one.baseline) + cpu}}});
                for (const std::string& cell : cells) {
                    row.cells.push_back({&cell == &cells.back() ? cell : typeset(cell)});
                }
                row.cells[1].text = cells.front();
                row.cells.back().tone = tone_of_finding(cells.back());
            }
        }
    }
    return table;
}

Table shift_table(const Subject& subject) {
    Table table{.id = "shifts",
                .title = "Shifts from the baseline",
                .caption = "The least and the most that each percentile moved.",
                .headings = {"candidate", "baseline", "verdict"},
                .text_columns = 3};
    for (const NamedQuantile& named : kReportedQuantiles) {
        table.headings.emplace_back(named.name);
    }
    for (const Comparison& one : subject.comparisons) {
        Row row{{{side_name(one.candidate, one.baseline)},
                 {side_name(one.baseline, one.candidate)},
                 {std::string(name_of(one.judgement.verdict)), tone_of(one.judgement.verdict)}}};
        for (const Shift& shift : shifts_in(one.all_cpus(), one.judgement)) {
            row.cells.push_back({typeset(format_shift(shift_between(shift.baseline, shift.candidate))),
                                 tone_of_finding(name_of(shift.finding))});
        }
        row.cells.resize(table.headings.size());
        table.rows.push_back(std::move(row));
    }
    explain_grey(table, "decided nothing");
    return table;
}

Table difference_table(const Subject& subject) {
    Table table{.id = "differences", .title = "Conditions that differ", .text_columns = 4};
    const bool one_candidate = subject.runs.size() == 2;
    table.headings = one_candidate ? std::vector<std::string>{"condition", subject.runs[0]->name, subject.runs[1]->name}
                                   : std::vector<std::string>{"condition", "baseline", "candidate", "in"};
    std::set<std::vector<std::string>> listed;
    for (const Comparison& one : subject.comparisons) {
        for (const auto& [name, before, after] : one.differences) {
            const std::vector<std::string> texts{condition_name(name), condition_text(name, before),
                                                 condition_text(name, after), one.candidate.run->name};
            if (listed.insert(texts).second) {
                table.rows.push_back({{{texts[0]}, {texts[1]}, {texts[2]}, {texts[3]}}});
                table.rows.back().cells.resize(table.headings.size());
            }
        }
    }
    return table;
}

Table figure_table(const Subject& subject) {
    Table table{.id = "figures", .title = "Figures", .headings = {"result", "figure", "value"}, .text_columns = 2};
    for (const NamedResult* run : subject.runs) {
        for (const auto& [name, text] : list_result_figures(run->result.figures)) {
            table.rows.push_back({{{run->name}, {name}, {text}}});
        }
    }
    return table;
}

Table warning_table(const Subject& subject) {
    constexpr std::size_t kMostEvents = 8;
    Table table{.id = "warnings", .title = "Warnings and events", .headings = {"result", ""}, .text_columns = 2};
    for (const auto& [about, warning] : warnings_of(subject)) {
        table.rows.push_back({{{about}, {warning}}});
    }
    for (const NamedResult* run : subject.runs) {
        const std::vector<Event>& events = run->result.events;
        const std::size_t left_out = events.size() - std::min(events.size(), kMostEvents);
        if (left_out > 0) {
            table.rows.push_back(
                {{{run->name}, {fmt::format("{} earlier events are listed by show --json", left_out)}}});
        }
        for (const Event& event : std::span(events).subspan(left_out)) {
            const std::string amount = event.amount_ns ? " of " + format_duration(*event.amount_ns) : "";
            table.rows.push_back(
                {{{run->name},
                  {fmt::format("{} {}{}", format_time(event.unix_ns), condition_name(event.kind), amount)}}});
        }
    }
    return table;
}

Table run_table(const Subject& subject) {
    Table table{.id = "runs", .title = "Results", .headings = {"result", "run", "conditions"}, .text_columns = 3};
    bool any_known = false;
    for (const NamedResult* run : subject.runs) {
        std::vector<std::string> conditions;
        for (const auto& [key, value] : flatten(run->result.conditions)) {
            if (!value.is_null()) {
                conditions.push_back(condition_name(key) + " " + condition_text(key, value));
            }
        }
        any_known = any_known || !conditions.empty() || run->result.source != "import";
        table.rows.push_back({{{run->name}, {describe_run(run->result)}, {join(conditions, ", ")}}});
    }
    return any_known ? table : Table{};
}

}  // namespace

std::vector<Table> tables_of(const Subject& subject, bool muted_too) {
    std::vector<Table> tables{percentile_table(subject, muted_too),
                              change_table(subject),
                              shift_table(subject),
                              difference_table(subject),
                              figure_table(subject),
                              warning_table(subject),
                              run_table(subject)};
    std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
    return tables;
}

}  // namespace bc635::plots
