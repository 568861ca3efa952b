#include "analysis/views/rounds_text.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/views/figures.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635 {
namespace {

/// To about two digits, and more where they would round a fall to 100%.
std::string percent_number(double share, bool with_sign) {
    const double percent = 100 * share;
    const double size = std::max(std::abs(percent), 1e-7);
    const auto first_place = [](double number) { return -static_cast<int>(std::floor(std::log10(number))); };
    const std::string digits =
        format_decimal(size, std::max({first_place(size) + 1, first_place(std::max(100 + percent, 1e-4)), 0}));
    return size < 1e-6 ? "0" : (percent < 0 ? "-" : with_sign ? "+" : "") + digits;
}

}  // namespace

std::string format_rounds(const NamedResult& run) {
    std::string text;
    for (const Pool& pool : pool_cpus(run.folder.empty() ? std::span<const Series>{} : run.result.series)) {
        std::vector<TableRow> rows{
            {"rounds of " + printable(series_title(pool.all)), "count", "missed", "p50", "p99", "maximum"}};
        for (const Round& round : rounds_of(run, pool)) {
            rows.push_back({printable(round.run->name), format_samples(round.series),
                            format_missed(round.series, knows_missed(round.run->result)),
                            format_interval(round.series.percentile_with_missed(kReportedQuantiles[0].quantile)),
                            format_interval(round.series.percentile_with_missed(kReportedQuantiles[2].quantile)),
                            format_interval(maximum_of(round.series))});
        }
        text += '\n' + format_table(rows, "lr");
    }
    return text;
}

std::string describe_evidence(const Matchup& matchup) {
    return (matchup.paired ? fmt::format("{} pairs of alternating rounds", matchup.baseline_rounds)
            : matchup.is_one_run_a_side()
                ? "one run a side"
                : fmt::format("{} and {} runs, not paired", matchup.baseline_rounds, matchup.candidate_rounds)) +
           (matchup.counts_missed ? ""
                                  : "; missed alarms are left out of both sides, since a file does not count them");
}

std::vector<TableRow> change_rows(const Judgement& judgement, const Contest& contest) {
    std::vector<TableRow> rows{{"median round", "baseline", "candidate", "change", "95% interval", "could show", ""}};
    for (const Change& change : judgement.changes) {
        if (change.contest != &contest) {
            continue;
        }
        const auto level = [&](double value) {
            return change.is_share ? percent_number(value, false) + "%" : format_average(value);
        };
        const RankEstimate& estimate = change.estimate;
        rows.push_back(
            {change.figure, level(change.baseline), level(change.candidate), percent_number(estimate.shift, true) + "%",
             fmt::format("{} to {}%", percent_number(estimate.low, true), percent_number(estimate.high, true)),
             percent_number(estimate.detectable, false) + "%", std::string(name_of(change.finding))});
    }
    return rows;
}

}  // namespace bc635
