#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "analysis/judge/evidence.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635 {
namespace {

constexpr double kTolerance = 0.1;
/// A tenth of a rare share is less than one alarm, so shares may also differ by this much and be the same.
constexpr double kShareTolerance = 0.001;

/// The least and the most that a round's figure can be.
struct Bounds {
    double low = 0;
    double high = 0;

    double middle() const { return high > 4e18 ? low : (low + high) / 2; }
};

struct RoundFigure {
    enum class Kind {
        kMedian,
        kTail,
        kShare,
        kExtreme,  ///< A few samples decide it, so it never comes to rest within the tolerance.
    };

    std::string name;
    Kind kind;
    std::function<Bounds(const Round&)> of;
};

Bounds bounds_of(const std::optional<Interval>& interval) {
    const Interval known = interval.value_or(Interval{});
    return {static_cast<double>(known.low_ns), static_cast<double>(known.high_ns)};
}

double alarms_of(const Round& round) {
    return std::max(static_cast<double>(round.series.count() + round.series.missed), 1.0);
}

/// The rounds of both sides together, so that what is chosen from it favours neither.
double median_of_both(const Contest& contest, const std::function<double(const Round&)>& figure) {
    std::vector<double> values = mapped(contest.baseline, figure);
    std::ranges::transform(contest.candidate, std::back_inserter(values), figure);
    return median_of(std::move(values));
}

RoundFigure percentile_figure(const NamedQuantile& named, RoundFigure::Kind kind) {
    return {std::string(named.name), kind,
            [&named](const Round& round) { return bounds_of(round.series.percentile_with_missed(named.quantile)); }};
}

/// The share of alarms beyond a round number that is at least five times the median.
RoundFigure far_tail_figure(double median_ns) {
    std::int64_t from_ns = 10 * kMicrosecond;
    for (int step = 0; static_cast<double>(from_ns) < 5 * median_ns && from_ns < kHour; ++step) {
        from_ns = step % 3 == 1 ? from_ns * 5 / 2 : from_ns * 2;
    }
    return {"over " + format_duration(from_ns), RoundFigure::Kind::kShare, [from_ns](const Round& round) {
                Bounds late{0, static_cast<double>(lost_alarms(round.series))};
                for (const Histogram* histogram : {&round.series.histogram, &round.series.missed_histogram}) {
                    for (const Bucket& bucket : histogram->buckets()) {
                        late.low += bucket.low_ns >= from_ns ? static_cast<double>(bucket.count) : 0;
                        late.high += bucket.high_ns > from_ns ? static_cast<double>(bucket.count) : 0;
                    }
                }
                return Bounds{late.low / alarms_of(round), late.high / alarms_of(round)};
            }};
}

std::vector<RoundFigure> figures_for(const Matchup& matchup) {
    using enum RoundFigure::Kind;
    const Contest& all = matchup.contests.front();
    const RoundFigure maximum{"max", kExtreme, [](const Round& round) { return bounds_of(latest_of(round.series)); }};
    if (has_summary(all)) {
        const auto mean = [](const Round& round) {
            const auto stated = round.series.mean_ns;
            return stated ? Bounds{*stated, *stated} : Bounds{0, bounds_of(maximum_of(round.series)).high};
        };
        return {{"mean", kMedian, mean}, maximum};
    }
    if (all.baseline.front().watched_ns) {
        const auto lost = [](const Round& round) { return Bounds{round.time_lost(), round.time_lost()}; };
        return {{"time lost", kShare, lost}, maximum};
    }
    const RoundFigure median = percentile_figure(kReportedQuantiles[0], kMedian);
    std::vector<RoundFigure> figures{median, percentile_figure(kReportedQuantiles[2], kTail)};
    if (median_of_both(matchup.apart().front(), alarms_of) >= 10'000) {
        figures.push_back(percentile_figure(kReportedQuantiles[3], kExtreme));
    }
    figures.push_back(far_tail_figure(median_of_both(all, [&](const Round& round) { return median.of(round).low; })));
    if (matchup.counts_missed) {
        figures.push_back({"missed", kShare, [](const Round& round) {
                               const double share = static_cast<double>(round.series.missed) / alarms_of(round);
                               return Bounds{share, share};
                           }});
    }
    figures.push_back(maximum);
    return figures;
}

/// One figure of one contest. It is tested as a logarithm, so that one wild round cannot outweigh the others.
class Trial {
public:
    Trial(const RoundFigure& figure, const Contest& contest, bool paired)
        : figure_(figure),
          contest_(contest),
          paired_(paired),
          one_alarm_(contest.baseline.front().watched_ns ? 1e-6 : 1 / median_of_both(contest, alarms_of)),
          before_(mapped(contest.baseline, figure.of)),
          after_(mapped(contest.candidate, figure.of)) {}

    TwoSamples samples() const { return {logs(before_, &Bounds::middle), logs(after_, &Bounds::middle)}; }

    Change change(const RankEstimate& logarithmic) const {
        Change change{figure_.name, &contest_,        Finding::kWithinNoise, std::exp(logarithmic.shift),
                      is_share(),   typical(before_), typical(after_),       logarithmic};
        RankEstimate& estimate = change.estimate;
        for (double* value : {&estimate.shift, &estimate.low, &estimate.high, &estimate.detectable}) {
            *value = std::expm1(*value);
        }
        const auto within = [](double low, double high, double most) { return low >= -most && high <= most; };
        const bool is_small = within(estimate.low, estimate.high, kTolerance);
        if (logarithmic.proven() && !is_small && !drift_may_explain(contest_, samples(), logarithmic.shift)) {
            change.finding = direction(logarithmic.shift > 0);
        } else if (is_small || (is_share() && within(estimate.low, estimate.high,
                                                     kShareTolerance / (change.baseline + one_alarm_)))) {
            change.finding = is_coarse(before_) || is_coarse(after_) ? Finding::kBucketsTooWide : Finding::kSame;
        }
        return change;
    }

    /// The candidate's rounds that lie this many times above every one of the baseline.
    std::ptrdiff_t rounds_beyond(double times) const {
        const double most = std::ranges::max(logs(before_, &Bounds::high)) + std::log(times);
        return std::ranges::count_if(logs(after_, &Bounds::low), [&](double value) { return value >= most; });
    }

    bool is_share() const { return figure_.kind == RoundFigure::Kind::kShare; }
    RoundFigure::Kind kind() const { return figure_.kind; }

private:
    Finding direction(bool rose) const {
        // Rounds may differ in nothing but the width of their buckets.
        const TwoSamples least{logs(rose ? before_ : after_, &Bounds::high),
                               logs(rose ? after_ : before_, &Bounds::low)};
        if (typical_shift(least, paired_) <= 0) {
            return Finding::kBucketsTooWide;
        }
        const double longer = length_ratio(contest_);
        if (figure_.kind != RoundFigure::Kind::kMedian && (rose ? longer : 1 / longer) > kLikeLength) {
            return Finding::kNotJudged;
        }
        return rose ? Finding::kWorse : Finding::kBetter;
    }

    /// A microsecond is always fine enough, or no tables of whole microseconds could be the same.
    bool is_coarse(const std::vector<Bounds>& side) const {
        const double fine = is_share() ? kShareTolerance : kMicrosecond;
        const auto is_wide = [&](const Bounds& one) {
            return one.high - one.low > std::max(kTolerance * one.low, fine);
        };
        return 4 * std::ranges::count_if(side, is_wide) > std::ssize(side);
    }

    template <typename Edge>
    std::vector<double> logs(const std::vector<Bounds>& side, Edge edge) const {
        return mapped(side, [&](const Bounds& bounds) {
            const double value = std::invoke(edge, bounds);
            return std::log(is_share() ? std::max(value, 0.0) + one_alarm_ : std::max(value, 100.0));
        });
    }

    static double typical(const std::vector<Bounds>& side) { return median_of(mapped(side, &Bounds::middle)); }

    const RoundFigure& figure_;
    const Contest& contest_;
    bool paired_;
    double one_alarm_;  ///< As a share. It is added to each, since a share can be zero.
    std::vector<Bounds> before_;
    std::vector<Bounds> after_;
};

}  // namespace

/// A slow drift puts every day of one week above every day of the last, so the ranks of days prove nothing alone.
/// The same drift also spreads the days of each side: a random walk's shift is typically twice that deviation.
bool drift_may_explain(const Contest& contest, const TwoSamples& logarithms, double shift) {
    constexpr double kLeastDeviations = 6;
    double squares = 0;
    for (const std::vector<double>& side : {logarithms.baseline, logarithms.candidate}) {
        const double mean = std::reduce(side.begin(), side.end()) / static_cast<double>(side.size());
        for (const double value : side) {
            squares += (value - mean) * (value - mean);
        }
    }
    const double deviation =
        std::sqrt(squares / static_cast<double>(contest.baseline.size() + contest.candidate.size() - 2));
    return (contest.baseline.front().run->is_day || contest.candidate.front().run->is_day) &&
           std::abs(shift) <= kLeastDeviations * deviation;
}

Evidence evidence_of_rounds(const Matchup& matchup) {
    const std::vector<RoundFigure> figures = figures_for(matchup);
    std::vector<Trial> trials;
    std::vector<TwoSamples> family;
    for (const Contest& contest : matchup.contests) {
        for (const RoundFigure& figure : figures) {
            family.push_back(trials.emplace_back(figure, contest, matchup.paired).samples());
        }
    }
    const std::vector<RankEstimate> estimates = rank_tests(family, matchup.paired);
    const std::ptrdiff_t many_rounds =
        matchup.apart().size() > 8 ? std::ssize(matchup.contests[0].candidate) / 2 + 1 : 2;
    Evidence evidence{.same = !has_summary(matchup.contests.front())};
    for (std::size_t i = 0; i < trials.size(); ++i) {
        const Change& change = evidence.changes.emplace_back(trials[i].change(estimates[i]));
        const RoundFigure::Kind kind = trials[i].kind();
        // Among many CPUs, some intervals miss zero by chance.
        const bool is_pooled = i < figures.size();
        const RankEstimate& estimate = estimates[i];
        const bool rose = is_pooled ? estimate.low > 0 || change.factor >= (estimate.p_value <= 0.25 ? 3 : 10)
                                    : estimate.low > std::log(2) && estimate.joint_p_value <= 0.25;
        // Stalls that come only in some rounds move no rank test.
        const bool stalls = is_pooled ? trials[i].rounds_beyond(10) > 0 || trials[i].rounds_beyond(3) > 1
                                      : trials[i].rounds_beyond(10) >= many_rounds;
        const bool is_hidden = kind == RoundFigure::Kind::kTail && change.finding == Finding::kBucketsTooWide;
        if (kind != RoundFigure::Kind::kMedian && ((rose && change.finding != Finding::kSame) || stalls || is_hidden)) {
            evidence.against_better =
                fmt::format("{} may have risen{}", change.figure, is_pooled ? "" : " on " + change.contest->place());
        }
        evidence.same = evidence.same && (change.finding == Finding::kSame || kind == RoundFigure::Kind::kExtreme);
    }
    evidence.same = evidence.same && evidence.against_better.empty();
    return evidence;
}

}  // namespace bc635
