#include <fmt/core.h>

#include "tests/unit/analysis/bursty.hpp"

namespace bc635::samples {
namespace {

struct Drift {
    double memory;  ///< How much of a day's level the next keeps; 1 is a random walk.
    double slope;   ///< A day.
    int days;       ///< A side.
};

bool claims_a_change(const std::vector<Comparison>& comparisons) {
    const Verdict verdict = comparisons.front().judgement.verdict;
    return verdict != Verdict::kSame && verdict != Verdict::kInconclusive;
}

bool fails_the_gate(const std::vector<Comparison>& comparisons) {
    return check_regressions(comparisons, {parse_limits("p50=2%", LimitOn::kRise)}).outcome() == GateOutcome::kFail;
}

/// The share of the trials in which a change is claimed between adjacent spans.
double share_with_a_change(const Drift& drift, int trials, double factor = 1, bool as_plain_rounds = false,
                           bool (*is_claimed)(const std::vector<Comparison>&) = claims_a_change) {
    BurstyMachine machine{.cpus = 2, .noise = 0.1, .alarms = 1e7};
    int claims = 0;
    for (int trial = 0; trial < trials; ++trial) {
        std::vector<NamedResult> sides;
        double level = 0;
        for (const double own : {1.0, factor}) {
            Result span;
            std::vector<Result> days;
            for (int day = 0; day < drift.days; ++day) {
                level = drift.memory * level + drift.slope + 0.08 * std::normal_distribution<double>()(machine.random);
                span.merge(days.emplace_back(machine.run({.median_factor = own * std::exp(level)}).result));
            }
            sides.push_back(gather_days(sides.empty() ? "a" : "b", span, days));
            for (NamedResult& day : sides.back().folder) {
                day.is_day = !as_plain_rounds;
            }
        }
        require_enough_days(sides);
        claims += is_claimed(compare(sides)) ? 1 : 0;
    }
    return static_cast<double>(claims) / trials;
}

TEST(Days, ThatDriftGetFewFalseVerdicts) {
    for (const Drift drift :
         {Drift{0.5, 0, 5}, {0.9, 0, 7}, {1, 0, 5}, {1, 0, 14}, {1, 0.02, 7}, {1, 0, 3}, {1, 0, 1}}) {
        const double share = share_with_a_change(drift, 150);
        RecordProperty(fmt::format("{}_{}_{}", drift.memory, drift.slope, drift.days), fmt::format("{}", share));
        EXPECT_LE(share, 0.05) << drift.memory << " " << drift.slope << " " << drift.days;
    }
}

TEST(Days, WouldGetManyByRanksAlone) {
    EXPECT_GT(share_with_a_change({0.9, 0, 7}, 60, 1, true), 0.2);
}

TEST(Days, StillShowARealChange) {
    EXPECT_GE(share_with_a_change({0.5, 0, 7}, 20, 2), 0.9);
}

TEST(Days, FailTheGateOnlyByMoreThanADrift) {
    const Drift rising{1, 0.02, 7};
    EXPECT_GT(share_with_a_change(rising, 40, 1, true, fails_the_gate), 0.2);
    EXPECT_LE(share_with_a_change(rising, 40, 1, false, fails_the_gate), 0.05);
    EXPECT_GE(share_with_a_change({0.5, 0, 7}, 20, 2.5, false, fails_the_gate), 0.9);
}

TEST(Days, WithALostAlarmInTheBaselineLeaveTheMaximumUnknownAndNotDrifting) {
    std::vector<NamedResult> sides;
    for (const std::int64_t level_ns : {10'000, 100'000}) {
        Result span;
        std::vector<Result> days(14, Result{.source = "host", .series = {{.stage = "user", .cpu = 0}}});
        for (std::int64_t day = 0; day < std::ssize(days); ++day) {
            Series& series = days[day].series[0];
            series.add_sample(level_ns + 100 * day);
            series.missed = sides.empty() && day == 3 ? 1 : 0;
            span.merge(days[day]);
        }
        sides.push_back(gather_days(sides.empty() ? "a" : "b", span, days));
    }
    const GateEntry entry =
        check_regressions(compare(sides), {parse_limits("max=10%", LimitOn::kRise)}).worst().worst();
    EXPECT_EQ(entry.outcome, GateOutcome::kUnproven);
    EXPECT_EQ(entry.reason, "in the baseline, 1 of the alarms had an unknown latency");
}

TEST(Days, AreRoundsOnlyIfEachSideHasFive) {
    for (const std::size_t fewer : {4, 5}) {
        std::vector sides{gather_days("a", {}, std::vector<Result>(9)),
                          gather_days("b", {}, std::vector<Result>(fewer))};
        require_enough_days(sides);
        EXPECT_EQ(sides[0].rounds().size(), fewer == 5 ? 9U : 1U);
        EXPECT_EQ(sides[1].rounds().size(), fewer == 5 ? 5U : 1U);
    }
}

}  // namespace
}  // namespace bc635::samples
