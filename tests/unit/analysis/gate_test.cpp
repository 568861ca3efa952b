#include "analysis/judge/gate.hpp"

#include <algorithm>

#include "analysis/views/gate_text.hpp"
#include "analysis/views/live_text.hpp"
#include "analysis/views/text_table.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

Series steady(std::int64_t ns, std::size_t count = 1000) {
    return series_of(std::vector<std::int64_t>(count, ns));
}

std::string_view checked(const Series& series, std::string_view limits, const char* source = "host") {
    const NamedResult run{"run", {.source = source, .series = {series}}};
    return name_of(check_limits(run, {}, {parse_limits(limits, LimitOn::kFigure)}).outcome());
}

std::string_view risen(const Series& before, const Series& after, std::string_view limits) {
    const std::vector<NamedResult> runs{{"a", {.series = {before}}}, {"b", {.series = {after}}}};
    return name_of(check_regressions(compare(runs), {parse_limits(limits, LimitOn::kRise)}).outcome());
}

}  // namespace

TEST(Gate, AFigureMayEqualItsLimit) {
    for (const std::string figure : {"p50", "p99.999", "p100", "max", "mean"}) {
        EXPECT_EQ(checked(steady(7050), figure + "=7050ns"), "pass") << figure;
        EXPECT_EQ(checked(steady(7050), figure + "=7049ns"), "fail") << figure;
    }
}

TEST(Gate, LostPacketsAreNotCalledAlarms) {
    NamedResult run{"run", {.kind = "packets", .source = "udp", .series = {steady(5000)}}};
    run.result.series[0].missed = 20;
    EXPECT_EQ(check_limits(run, {}, {parse_limits("max=1ms", LimitOn::kFigure)}).worst().worst().reason,
              "20 of the packets had an unknown latency");
    std::vector runs{run, run};
    runs[1].result.series[0].add_sample(5000);
    EXPECT_EQ(compare(runs).front().judgement.reason, "over 1% of the packets were lost, with unknown latency");
}

TEST(Gate, ALimitInsideABucketOrAmongOverflowsIsUnproven) {
    Series table{.histogram = histogram_of({{6000, 7000, 980}, {100'000, kUnbounded, 20}})};
    EXPECT_EQ(checked(table, "p98=7us"), "pass");
    EXPECT_EQ(checked(table, "p98=6.5us"), "unproven");
    EXPECT_EQ(checked(table, "p99=99us"), "fail");
    for (const char* limit : {"p99=10ms", "max=1d", "mean=1d"}) {
        EXPECT_EQ(checked(table, limit), "unproven") << limit;
    }
    table.max_ns = 6500;
    EXPECT_EQ(checked(table, "max=7us"), "fail");
    EXPECT_EQ(checked(table, "p99=10ms"), "unproven");
    table.max_ns = 9'000'000;
    EXPECT_EQ(checked(table, "p99=10ms"), "pass");
    EXPECT_EQ(checked(table, "p99=1ms"), "unproven");
    EXPECT_EQ(checked(Series{}, "p99=1s"), "unproven");
    EXPECT_EQ(checked(Series{}, "missed=0"), "unproven");
}

TEST(Gate, TheLastStageBoundsTheAlarmsThatAnEarlierOneDidNotSee) {
    Result result{.source = "host", .series = {steady(5000, 997), steady(9000)}};
    result.series[0].stage = "irq";
    result.series[0].missed = result.series[0].unarmed = 3;
    result.series[1].stage = "user";
    const auto irq_stage = [&](std::string_view limit) {
        return name_of(check_limits({"run", result}, {"irq"}, {parse_limits(limit, LimitOn::kFigure)}).outcome());
    };
    EXPECT_EQ(irq_stage("max=9us,mean=9us,p99.9=9us"), "pass");
    EXPECT_EQ(irq_stage("max=8us"), "unproven");
    EXPECT_EQ(irq_stage("max=4us"), "fail");
    EXPECT_EQ(irq_stage("missed=0"), "pass");
    // The alarms that only `user` has may be its prompt ones, so its median does not bound the other's.
    result.series[1].merge(steady(9000));
    result.series[1].merge(steady(1000, 2500));
    result.series[0].missed = 1003;
    EXPECT_EQ(irq_stage("p50=6us"), "unproven");
    result.series[1].missed = 1;
    EXPECT_EQ(irq_stage("missed=0"), "fail");
    result.series[0].cpu = 0;
    result.series[1].cpu = 1;
    EXPECT_EQ(irq_stage("max=9us"), "unproven");
}

TEST(Gate, LostAlarmsMayHaveHadAnyLatency) {
    Series series = steady(5000, 997);
    series.missed = series.overruns = 3;
    EXPECT_EQ(checked(series, "p99.7=6us"), "pass");
    EXPECT_EQ(checked(series, "p99.8=6us"), "unproven");
    EXPECT_EQ(checked(series, "max=1s"), "unproven");
    EXPECT_EQ(checked(series, "max=4us"), "fail");
    EXPECT_EQ(checked(series, "missed=3, missed=0.3%"), "pass");
    EXPECT_EQ(checked(series, "missed=2"), "fail");
    EXPECT_EQ(checked(series, "missed=0.29%"), "fail");
    EXPECT_EQ(checked(steady(5000), "missed=0", "import"), "unproven");
}

TEST(Gate, NeverContradictsTheSamples) {
    std::mt19937_64 random(5);
    for (int round = 0; round < 300; ++round) {
        std::vector<std::int64_t> all = random_latencies(random, 200);
        const std::size_t lost = random() % 3 * 5;
        Series series = series_of({all.begin() + static_cast<std::ptrdiff_t>(lost), all.end()});
        series.missed = lost;
        std::ranges::sort(all);
        const std::size_t percent = 1 + random() % 100;
        const std::int64_t truth = all[2 * percent - 1];
        const std::string figure = "p" + std::to_string(percent) + "=";
        EXPECT_NE(checked(series, figure + std::to_string(truth) + "ns"), "fail");
        EXPECT_NE(checked(series, figure + std::to_string(truth - 1) + "ns"), "pass");
    }
}

TEST(Gate, ARiseIsAShareOfTheBaselineOrADuration) {
    EXPECT_EQ(risen(steady(20'000), steady(22'000), "p99=10%,max=2us,mean=10%"), "pass");
    EXPECT_EQ(risen(steady(20'000), steady(22'001), "p99=10%"), "fail");
    EXPECT_EQ(risen(steady(20'000), steady(22'001), "max=2us"), "fail");
    EXPECT_EQ(risen(steady(20'000), steady(9000), "p99=0%"), "pass");
    const auto coarse = [](std::int64_t high_ns, std::uint64_t count) {
        return Series{.histogram = histogram_of({{6000, high_ns, count}})};
    };
    EXPECT_EQ(risen(coarse(7000, 500), coarse(7000, 500), "p99=0%"), "pass");
    EXPECT_EQ(risen(coarse(7000, 500), coarse(7000, 501), "p99=10%"), "unproven");
    EXPECT_EQ(risen(coarse(7000, 500), coarse(7000, 501), "p99=1us"), "pass");
    EXPECT_EQ(risen(coarse(kUnbounded, 500), coarse(kUnbounded, 500), "p99=10%"), "unproven");
    EXPECT_EQ(risen(Series{}, steady(1), "p99=10%"), "unproven");
}

TEST(Gate, AShareOfMissedAlarmsAllowsForTheLengthsOfTheRuns) {
    Series before = steady(5000, 990);
    Series after = steady(5000, 1970);
    before.missed = 10;
    after.missed = 30;
    EXPECT_EQ(risen(before, after, "missed=0.5%,missed=20"), "pass");
    EXPECT_EQ(risen(before, after, "missed=0.4%"), "fail");
    EXPECT_EQ(risen(before, after, "missed=19"), "fail");
}

TEST(Gate, ADamagedLimitIsRefusedOrJudged) {
    std::mt19937_64 random(6);
    const NamedResult run{"run", {.series = {steady(5000, 10)}}};
    int refused = 0;
    for (int round = 0; round < 2000; ++round) {
        try {
            const auto limits = parse_limits(damaged("p99.9=50us,missed=0.1%,max=1ms", random), LimitOn::kFigure);
            EXPECT_EQ(format_gate(check_limits(run, {}, {limits})).find('\x1b'), std::string::npos);
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 1000);
    EXPECT_LT(refused, 2000);
}

TEST(LiveScreen, FitsAnySizeAndKeepsTheTail) {
    std::mt19937_64 random(7);
    LiveView view{.status = parse_json(R"({"state": "card_gone", "card": {"lost_because": "unplugged\u001b"}})"),
                  .result = {.label = "\x1b[2J", .series = {series_of(random_latencies(random, 1000))}}};
    view.result.series[0].histogram.add({20'000'000'000, kUnbounded, 1});
    for (const RowScale scale : {RowScale::kFitted, RowScale::kOneMicrosecond}) {
        for (const int rows : {1, 5, 10, 24, 60}) {
            for (const int columns : {1, 30, 80}) {
                const std::string screen = format_live_screen(view, {scale, columns, rows});
                EXPECT_LE(std::ranges::count(screen, '\n'), rows);
                EXPECT_LE(width_of(screen), static_cast<std::size_t>(columns));
                EXPECT_EQ(screen.find('\x1b'), std::string::npos);
                EXPECT_TRUE(columns < 80 || rows < 10 || contains(screen, " inf ")) << screen;
            }
        }
    }
    EXPECT_TRUE(contains(format_live_screen(view, {}), "card gone, card -: unplugged"));
}

}  // namespace bc635::samples
