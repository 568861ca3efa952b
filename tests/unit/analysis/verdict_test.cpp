#include <fmt/core.h>

#include <map>

#include "tests/unit/analysis/bursty.hpp"

namespace bc635::samples {
namespace {

/// 98% of the samples at one latency, and the rest at another.
Series body_and_tail(std::int64_t body_ns, std::int64_t tail_ns, std::uint64_t count = 1'000'000) {
    return {.histogram =
                histogram_of({{body_ns, body_ns + 100, count - count / 50}, {tail_ns, tail_ns + 100, count / 50}})};
}

std::string_view verdict_of(const std::vector<NamedResult>& sides) {
    return name_of(compare(sides).front().judgement.verdict);
}

std::string_view verdict_of(const Series& baseline, const Series& candidate) {
    return verdict_of({{"a", {.series = {baseline}}}, {"b", {.series = {candidate}}}});
}

}  // namespace

struct Design {
    std::size_t rounds;
    bool alternating;
    int cpus;
};

class Verdicts : public testing::TestWithParam<Design> {
protected:
    /// The share of the trials that got each verdict.
    std::map<std::string_view, double> shares(int trials, const Latency& candidate, double noise = 1) {
        BurstyMachine machine{.cpus = GetParam().cpus, .noise = noise};
        std::map<std::string_view, double> found;
        for (int trial = 0; trial < trials; ++trial) {
            found[verdict_of(machine.sides(GetParam().rounds, GetParam().alternating, candidate))] += 1.0 / trials;
        }
        return found;
    }
    int trials() const { return GetParam().cpus == 1 ? 50 : 5; }
};

TEST_P(Verdicts, AreSeldomFalse) {
    auto found = shares(GetParam().cpus == 1 ? 400 : 40, {});
    EXPECT_LE(found["better"] + found["worse"] + found["mixed"], 0.0501);
}

TEST_P(Verdicts, AreGivenWhereTheyAreTrue) {
    const bool single = GetParam().rounds == 1;
    EXPECT_GE(shares(trials(), {.median_factor = single ? 8 : 2.0}, single ? 0.1 : 1)["worse"], 0.79);
    EXPECT_GE(shares(trials(), {.median_factor = single ? 0.125 : 0.5}, single ? 0 : 1)["better"], 0.59);
    EXPECT_GE(shares(trials(), {.median_factor = 1.02}, 0)[single ? "inconclusive" : "same"], 0.79);
    if (!single) {
        EXPECT_GE(shares(trials(), {.delayed_share = 0.04})["worse"], 0.79);
        EXPECT_EQ(shares(trials(), {.median_factor = 0.5, .delayed_share = 0.04})["better"], 0);
    }
}

TEST_P(Verdicts, ShowOneBadCpu) {
    BurstyMachine machine{.cpus = GetParam().cpus, .noise = GetParam().rounds == 1 ? 0.1 : 1};
    const int cpu = machine.cpus * 2 / 3;
    const auto sides = machine.sides(GetParam().rounds, GetParam().alternating, {.median_factor = 8, .only_cpu = cpu});
    const std::vector<Comparison> found = compare(sides);
    EXPECT_TRUE(contains(found.front().judgement.reason, "higher at p50"));
    EXPECT_TRUE(cpu == 0 || found.front().judgement.worst_cpu->cpu == cpu);
    EXPECT_EQ(found.front().matchup->paired, GetParam().alternating);
    const Gate gate = check_regressions(found, {parse_limits("p50=100%", LimitOn::kRise)});
    EXPECT_EQ(gate.outcome(), GateOutcome::kFail);
    EXPECT_EQ(gate.worst().worst().cpu, cpu);
}

INSTANTIATE_TEST_SUITE_P(On, Verdicts,
                         testing::Values(Design{1, false, 1}, Design{1, false, 128}, Design{8, false, 1},
                                         Design{8, false, 128}, Design{10, true, 1}, Design{10, true, 128}),
                         [](const auto& named) {
                             return fmt::format("{}Rounds{}With{}Cpus", named.param.rounds,
                                                named.param.alternating ? "InPairs" : "", named.param.cpus);
                         });

TEST(OneRun, TakesAGapThatIdenticalRunsDoNotShow) {
    const Series usual = body_and_tail(20'000, 24'000);
    EXPECT_EQ(verdict_of(usual, usual), "same");
    EXPECT_EQ(verdict_of(usual, body_and_tail(20'100, 24'000)), "inconclusive");
    EXPECT_EQ(verdict_of(usual, body_and_tail(25'000, 26'000)), "inconclusive");
    EXPECT_EQ(verdict_of(usual, body_and_tail(30'000, 36'000)), "worse");
    EXPECT_EQ(verdict_of(usual, body_and_tail(10'000, 12'000)), "better");
    EXPECT_EQ(verdict_of(usual, body_and_tail(20'000, 200'000)), "inconclusive");
    EXPECT_EQ(verdict_of(usual, body_and_tail(20'000, 250'000)), "worse");
    EXPECT_EQ(verdict_of(usual, body_and_tail(1500, 250'000)), "mixed");
    EXPECT_EQ(verdict_of(usual, body_and_tail(20'000, 250'000, 90'000)), "inconclusive");
    EXPECT_EQ(verdict_of(body_and_tail(5000, 9000, 99), usual), "inconclusive");
    EXPECT_EQ(verdict_of({}, {}), "inconclusive");
}

TEST(OneRun, AStallThatPassesOverManyAlarmsIsStillOneEvent) {
    const Series usual = body_and_tail(9000, 30'000, 120'000);
    Series stalled = usual;
    stalled.histogram.add_sample(200'000'000);
    stalled.missed_histogram.add({100'000'000, 101'000'000, stalled.missed = 2000});
    EXPECT_EQ(verdict_of(usual, stalled), "inconclusive");
}

TEST(OneRun, IsNeverBetterAgainstSignsOfAWorseTail) {
    Series usual = body_and_tail(20'000, 24'000, 5000);
    usual.histogram.add_sample(211'000);
    const Series faster = body_and_tail(10'000, 12'000, 5000);
    ASSERT_EQ(verdict_of(usual, faster), "better");
    Series stalled = faster;
    stalled.histogram.add_sample(19'000'000);
    EXPECT_EQ(verdict_of(usual, stalled), "inconclusive");
    Series missing = faster;
    missing.missed_histogram.add({1000, 2000, missing.missed = 9});
    EXPECT_EQ(verdict_of(usual, missing), "inconclusive");
    Series overflowing = faster;
    overflowing.histogram.add({40'000, kUnbounded, 20});
    EXPECT_EQ(verdict_of(usual, overflowing), "inconclusive");
}

TEST(OneRun, IsNotBetterForMovingTheTroubleToAnotherCpuOrForBeingShort) {
    const auto on_cpus = [](std::int64_t first_ns, std::int64_t second_ns) {
        Result run{.series = {body_and_tail(first_ns, first_ns + 500), body_and_tail(second_ns, second_ns + 500)}};
        run.series[0].cpu = 0;
        run.series[1].cpu = 1;
        return NamedResult{"run", run};
    };
    EXPECT_EQ(verdict_of({on_cpus(90'000, 10'000), on_cpus(9000, 10'000)}), "better");
    EXPECT_EQ(verdict_of({on_cpus(90'000, 10'000), on_cpus(9000, 60'000)}), "inconclusive");
    EXPECT_EQ(verdict_of(body_and_tail(20'000, 24'000), body_and_tail(10'000, 12'000, 120)), "inconclusive");
}

TEST(OneRun, ATailThatTheHypervisorMayHaveMadeIsNoEvidence) {
    const auto with_steal = [](std::int64_t steal_ns) {
        const Result late{.duration_ns = 100 * kSecond,
                          .conditions = Value::Object{{"steal_ns", steal_ns}},
                          .series = {body_and_tail(20'000, 900'000)}};
        return verdict_of({{"a", {.series = {body_and_tail(20'000, 24'000)}}}, {"b", late}});
    };
    EXPECT_EQ(with_steal(kSecond / 10), "worse");
    EXPECT_EQ(with_steal(5 * kSecond), "inconclusive");
}

TEST(Rounds, AStallInOneRoundIsNeitherBetterNorTheSameAndPassesNoGateOnTheWorst) {
    for (const double factor : {1.0, 0.5}) {
        std::vector<NamedResult> sides = BurstyMachine{.noise = 0}.sides(10, true, {.median_factor = factor});
        ASSERT_EQ(verdict_of(sides), factor == 1 ? "same" : "better");
        Series& stalled = sides[1].folder[4].result.series[0];
        stalled.histogram.add_sample(900'000'000);
        stalled.missed_histogram.add({400'000'000, 401'000'000, stalled.missed = 899});
        EXPECT_EQ(verdict_of(sides), "inconclusive");
        for (const char* limit : {"max=20%", "missed=0"}) {
            EXPECT_EQ(check_regressions(compare(sides), {parse_limits(limit, LimitOn::kRise)}).outcome(),
                      GateOutcome::kUnproven);
        }
    }
}

TEST(Rounds, TooFewGetAVerdictOnlyForAGapInEach) {
    BurstyMachine machine{.noise = 0};
    EXPECT_EQ(verdict_of(machine.sides(6, true, {.median_factor = 1.3})), "inconclusive");
    EXPECT_EQ(verdict_of(machine.sides(7, true, {.median_factor = 1.3})), "worse");
    EXPECT_EQ(verdict_of(machine.sides(4, false, {.median_factor = 1.3})), "inconclusive");
    EXPECT_EQ(verdict_of(machine.sides(5, false, {.median_factor = 1.3})), "worse");
    EXPECT_EQ(verdict_of(machine.sides(3, false, {.median_factor = 8})), "worse");
}

TEST(Rounds, OfUnlikeLengthOrBucketsProveNoChange) {
    BurstyMachine machine{.noise = 0};
    const auto changed = [&](const std::function<void(Series&)>& change, const Latency& latency = {}) {
        std::vector<NamedResult> sides = machine.sides(10, true, latency);
        for (NamedResult& round : sides[1].folder) {
            change(round.result.series[0]);
        }
        return verdict_of(sides);
    };
    EXPECT_EQ(changed([](Series& series) {
                  series.histogram = series.histogram.rebucket({{0, 100'000}});
              }),
              "inconclusive");
    const auto lengthen = [](Series& series) { series.histogram.merge(series.histogram); };
    EXPECT_EQ(changed(lengthen, {.delayed_share = 0.005}), "inconclusive");
    EXPECT_EQ(changed(lengthen, {.median_factor = 1.3}), "worse");
}

TEST(Rounds, AGateFailsOnAProvenRiseAndPassesOnAProvenBound) {
    const auto outcome = [](std::size_t rounds, double noise, double factor, std::string_view limit) {
        const auto sides = BurstyMachine{.noise = noise}.sides(rounds, true, {.median_factor = factor});
        return name_of(check_regressions(compare(sides), {parse_limits(limit, LimitOn::kRise)}).outcome());
    };
    EXPECT_EQ(outcome(10, 0, 1.05, "p50=10%,p99=5us,missed=0"), "pass");
    EXPECT_EQ(outcome(10, 0, 1.15, "p50=10%"), "fail");
    EXPECT_EQ(outcome(10, 0, 1.15, "p50=2us"), "fail");
    EXPECT_EQ(outcome(10, 1, 1.2, "p50=10%"), "unproven");
    EXPECT_EQ(outcome(3, 0, 1, "p50=10%"), "unproven");
}

}  // namespace bc635::samples
