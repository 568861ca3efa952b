#include "analysis/views/comparison_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/result_figures.hpp"
#include "analysis/views/rounds_text.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

std::string describe_side(std::string_view role, const Side& side) {
    const Result& result = side.run->result;
    std::string text = fmt::format("{:<11}{}, {}{}\n", role, printable(side.run->name),
                                   printable(series_title(side.series)), on_cpu(side.series.cpu));
    const auto add_line = [&](const std::string& line) { text += fmt::format("{:<11}{}", "", line); };
    if (result.source != "import") {
        add_line(describe_run(result) + '\n');
    }
    for (const std::string& notice : {simulated_notice(result), incomplete_notice(result)}) {
        if (!notice.empty()) {
            add_line(notice);
        }
    }
    for (const auto& warnings : {run_warnings(result), series_warnings(side.series, result)}) {
        for (const std::string& warning : warnings) {
            add_line(fmt::format("warning: {}\n", printable(warning)));
        }
    }
    return text;
}

std::string difference_table(const std::vector<ConditionDifference>& differences) {
    std::vector<TableRow> rows{{"conditions that differ", "baseline", "candidate"}};
    for (const auto& [name, before, after] : differences) {
        rows.push_back({condition_name(name), condition_text(name, before), condition_text(name, after)});
    }
    return differences.empty() ? "" : '\n' + format_table(rows, "l");
}

/// The samples in each row. Every bucket lies within one.
std::vector<std::uint64_t> counts_in(const std::vector<Bucket>& rows, const Histogram& histogram) {
    std::vector<std::uint64_t> counts(rows.size());
    for (const Bucket& bucket : histogram.buckets()) {
        counts.at(std::ranges::upper_bound(rows, bucket.low_ns, {}, &Bucket::high_ns) - rows.begin()) += bucket.count;
    }
    return counts;
}

std::string histograms_side_by_side(const Histogram& baseline, const Histogram& candidate, const TextLayout& layout) {
    constexpr int kOtherLines = 18;
    constexpr int kOtherColumns = 50;
    Histogram both = baseline;
    both.merge(candidate);
    if (both.count() == 0) {
        return "";
    }
    const Histogram coarse = choose_rows(both, layout.scale, std::max(layout.rows - kOtherLines, 28));
    std::vector<TableRow> rows{{"from", "below"}};
    for (const Bucket& row : coarse.buckets()) {
        rows.push_back({format_edge(row.low_ns), format_edge(row.high_ns)});
    }
    const int bar_width = std::clamp((layout.columns - kOtherColumns) / 2, 8, 24);
    for (const auto& [heading, histogram] : {std::pair("baseline", &baseline), std::pair("candidate", &candidate)}) {
        const std::vector<std::uint64_t> counts = counts_in(coarse.buckets(), *histogram);
        const std::uint64_t largest = std::ranges::max(counts);
        rows.front().insert(rows.front().end(), {heading, ""});
        for (std::size_t i = 0; i < counts.size(); ++i) {
            rows[i + 1].push_back(counts[i] == 0 ? "." : format_count(counts[i]));
            rows[i + 1].push_back(log_bar(counts[i], largest, bar_width));
        }
    }
    return '\n' + format_table(rows, "rrrlrl", 2);
}

std::string shift_table(const Comparison& comparison, const Contest& contest, const std::string& title) {
    const Series baseline = sum_of(contest.baseline);
    const Series candidate = sum_of(contest.candidate);
    const Matchup& matchup = *comparison.matchup;
    std::vector<TableRow> rows{
        {title, "baseline", "candidate", "shift"},
        {"count", format_samples(baseline), format_samples(candidate)},
        {"missed", format_missed(baseline, matchup.counts_missed), format_missed(candidate, matchup.counts_missed)}};
    const auto add_row = [&](std::string_view name, const std::optional<Interval>& before,
                             const std::optional<Interval>& after, std::string_view finding) {
        rows.push_back({std::string(name), format_interval(before), format_interval(after),
                        format_shift(shift_between(before, after)), std::string(finding)});
    };
    add_row("minimum", minimum_of(baseline), minimum_of(candidate), "");
    if (baseline.mean_ns || candidate.mean_ns) {
        rows.push_back({"mean", format_average(baseline.mean_ns), format_average(candidate.mean_ns)});
    }
    for (const Shift& shift : shifts_in(&contest, comparison.judgement)) {
        add_row(shift.percentile, shift.baseline, shift.candidate,
                matchup.has_enough_rounds() ? "" : name_of(shift.finding));
    }
    add_row("maximum", latest_of(baseline), latest_of(candidate), "");
    return '\n' + format_table(rows, "lrrrl");
}

std::string evidence_tables(const Comparison& comparison) {
    const Matchup& matchup = *comparison.matchup;
    std::string text;
    if (const Contest* all = comparison.all_cpus()) {
        const std::string title =
            !matchup.is_one_run_a_side() ? "all rounds"
            : matchup.contests.size() > 1
                ? fmt::format("{} {}", matchup.apart().size(), matchup.contests.back().thread ? "threads" : "CPUs")
                : "";
        text = shift_table(comparison, *all, title);
        text += matchup.has_enough_rounds() ? '\n' + format_table(change_rows(comparison.judgement, *all), "lrrrrrl", 2)
                                            : "";
    }
    if (const Contest* worst = comparison.judgement.worst_cpu) {
        const std::string title = "worst: " + worst->place();
        std::vector<TableRow> rows = change_rows(comparison.judgement, *worst);
        rows.front().front() = title;
        text += matchup.has_enough_rounds() ? '\n' + format_table(rows, "lrrrrrl", 2)
                                            : shift_table(comparison, *worst, title);
    }
    return text + fmt::format("\nevidence: {}\n", describe_evidence(matchup));
}

}  // namespace

std::string format_comparisons(const std::vector<Comparison>& comparisons, const TextLayout& layout) {
    std::vector<std::string> blocks;
    blocks.reserve(comparisons.size());
    const NamedResult* last_run = nullptr;
    for (const Comparison& comparison : comparisons) {
        const auto& [baseline, candidate, differences, matchup, judgement, next_step] = comparison;
        // Figures belong to the runs, so two runs' first pair of series shows them.
        const bool shows_figures =
            candidate.run != baseline.run && std::exchange(last_run, candidate.run) != candidate.run;
        blocks.push_back(
            describe_side("baseline", baseline) + describe_side("candidate", candidate) +
            difference_table(differences) +
            (shows_figures ? format_figure_changes(baseline.run->result.figures, candidate.run->result.figures) : "") +
            histograms_side_by_side(baseline.series.histogram, candidate.series.histogram, layout) +
            evidence_tables(comparison) +
            fmt::format("verdict: {} ({})\n", name_of(judgement.verdict), judgement.reason) +
            (next_step.empty() ? "" : fmt::format("to settle it: {}\n", printable(next_step))));
    }
    return join(blocks, fmt::format("\n{:-<72}\n\n", ""));
}

}  // namespace bc635
