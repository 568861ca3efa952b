#include <gtest/gtest.h>

#include <atomic>
#include <random>

#include "engine/measure/timer_stream.hpp"
#include "engine/probes/cache_stream.hpp"
#include "engine/probes/noise_account.hpp"
#include "engine/probes/probe.hpp"
#include "engine/probes/switch_ring.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kTickAt100Hz = 10 * kMillisecond;

/// One second with a gap of this length in each tick.
NoiseSpin second_of_ticks(std::int64_t phase_ns, std::int64_t cost_ns) {
    NoiseSpin spin{.end_ns = kSecond, .passes = 10'000'000};
    for (std::int64_t at_ns = phase_ns; at_ns < kSecond; at_ns += kTickAt100Hz) {
        spin.gaps.push_back({at_ns, at_ns + cost_ns});
    }
    return spin;
}

Value figures_of_spin(const NoiseSpin& spin, std::optional<int> project_hz) {
    NoiseAccount account(0, kTickAt100Hz);
    account.add(spin, 0);
    return noise_figures(std::span(&account, 1), project_hz);
}

TEST(NoiseFigures, AgreeWithThoseOf1999) {
    const Value figures = figures_of_spin(second_of_ticks(0, 14'220), 1024);
    EXPECT_NEAR(figures["lost_percent"].as_number(), 0.142, 0.0005);
    EXPECT_NEAR(figures["projected_lost_percent"].as_number(), 1.46, 0.005);
    EXPECT_EQ(figures["gaps_per_s"], Value(100));
    EXPECT_NEAR(figures["loop_ns"].as_number(), 99.86, 0.01);
}

TEST(NoiseFigures, ProjectOnlyTheTick) {
    NoiseSpin spin = second_of_ticks(3 * kMillisecond, 10'050);
    spin.gaps.push_back({505 * kMillisecond, 510 * kMillisecond});
    const Value figures = figures_of_spin(spin, 1000);
    EXPECT_NEAR(figures["lost_percent"].as_number(), 0.5 + 0.1005, 1e-6);
    EXPECT_NEAR(figures["projected_lost_percent"].as_number(), 0.5 + 1.005, 1e-6);
    EXPECT_EQ(figures["max_gap_ns"], Value(5 * kMillisecond));
    EXPECT_NEAR(figures["mean_gap_ns"].as_number(), 6'005'000.0 / 101, 1);
}

TEST(NoiseFigures, FindNoTickInGapsAtRandomTimes) {
    std::mt19937_64 random(1);
    NoiseSpin spin{.end_ns = kSecond};
    for (int gap = 0; gap < 500; ++gap) {
        const std::int64_t at_ns = gap * 2 * kMillisecond + random() % (2 * kMillisecond - 5000);
        spin.gaps.push_back({at_ns, at_ns + 5000});
    }
    const Value figures = figures_of_spin(spin, 1000);
    EXPECT_TRUE(figures["tick_cost_ns"].is_null());
    EXPECT_TRUE(figures["projected_lost_percent"].is_null());
    EXPECT_TRUE(figures_of_spin({}, 1000)["lost_percent"].is_null());
}

TEST(NoiseAccount, KeepsTheTimeOfTheWorstGap) {
    NoiseAccount account(0, kTickAt100Hz);
    account.add({.end_ns = kSecond, .gaps = {{0, 600}, {1000, 9000}, {10'000, 11'000}}}, 5 * kSecond);
    EXPECT_EQ(account.series().max_at_unix_ns, 5 * kSecond + 9000);
    EXPECT_EQ(account.series().timeline, (std::vector<TimelineSlot>{{5 * kSecond, kSecond, 3, 8000}}));
}

TEST(NoiseLoop, RestsWhenNobodyCollects) {
    // With this threshold every pass is a gap.
    NoiseLoop loop(ProbeCounter{}, {.longest_spin_ns = kMillisecond}, 0, -10);
    const auto passes_and_gaps = [&] {
        loop.run(100 * kMillisecond, std::atomic<bool>(false));
        std::pair<std::uint64_t, std::uint64_t> totals;
        for (const NoiseSpin& spin : loop.collect()) {
            totals.first += spin.passes;
            totals.second += spin.gaps.size();
        }
        return totals;
    };
    for (int time = 0; time < 2; ++time) {
        const auto [passes, gaps] = passes_and_gaps();
        EXPECT_EQ(passes, gaps);
        EXPECT_GT(gaps, 0U);
        EXPECT_LE(gaps, 16'384U);
    }
}

TEST(NoiseSources, AddUpHoweverManyThereAre) {
    NoiseSources sources;
    for (int task = 0; task < 5000; ++task) {
        sources.add({{"task", std::to_string(task), 1000}, {"irq", "eth0", 3000}});
    }
    const Value ranked = sources.ranked(kSecond);
    EXPECT_EQ(ranked.items().front()["name"], Value("eth0"));
    EXPECT_LE(ranked.items().size(), 20U);
    double percent = 0;
    for (const Value& source : ranked.items()) {
        percent += source["lost_percent"].as_number();
    }
    EXPECT_NEAR(percent, 2, 1e-9);
}

TEST(NoiseSources, TheWayToAHandlerIsNotBlamedOnFirmware) {
    NoiseSources sources;
    sources.add({{"unseen", "firmware or hypervisor", 900'000}, {"irq", "local timer", 5000}});
    sources.add({{"unseen", "firmware or hypervisor", 2000}});
    sources.add({{"irq", "local timer", 5000}, {"unseen", "firmware or hypervisor", 3000}});
    const Value ranked = sources.ranked(kSecond);
    ASSERT_EQ(ranked.items().size(), 3U);
    EXPECT_EQ(ranked.items()[0]["name"], Value("firmware or hypervisor"));
    EXPECT_EQ(ranked.items()[0]["count"], Value(2));
    EXPECT_EQ(ranked.items()[2]["name"], Value("entering and leaving the kernel"));
    EXPECT_EQ(ranked.items()[2]["max_ns"], Value(3000));
}

TEST(NoiseSources, CountOnlyTheMeasuredCpus) {
    const auto table = [](const char* eth0, const char* timer) {
        return parse_interrupts(std::string(" CPU0 CPU2\n 20: ") + eth0 + " IO-APIC 20-fasteoi eth0\nLOC: " + timer +
                                " Local timer interrupts\nERR: 7\n");
    };
    const Value sources = counted_noise_sources(table("5 5", "9 4294967290"), table("900 8", "99 4"), {2});
    ASSERT_EQ(sources.items().size(), 2U);
    EXPECT_EQ(sources.items()[0]["name"], Value("Local timer interrupts"));
    EXPECT_EQ(sources.items()[0]["count"], Value(10));
    EXPECT_EQ(sources.items()[1]["name"], Value("eth0"));
    EXPECT_EQ(sources.items()[1]["count"], Value(3));
}

TEST(SpinPace, StaysWithinTheRealtimeBudget) {
    for (const RealtimeBudget budget :
         {RealtimeBudget{950 * kMillisecond, kSecond}, RealtimeBudget{kMillisecond, 10 * kMillisecond}}) {
        const SpinPace pace = SpinPace::within(budget);
        const std::int64_t cycle_ns = pace.longest_spin_ns + pace.rest_after(pace.longest_spin_ns);
        EXPECT_LT((budget.period_ns / cycle_ns + 1) * pace.longest_spin_ns, budget.runtime_ns);
    }
}

/// Wakes after 2 us with warm caches and after 9 us with cold.
struct CachedMachine {
    std::int64_t now_ns = 0;
    bool cold = false;
    int evictions = 0;
    int stalled_eviction = -1;
    std::vector<std::int64_t> sleeps_ns;
};

struct CachedCpu {
    CachedMachine* machine;

    std::int64_t now(clockid_t /*clock*/) const { return machine->now_ns += 10; }
    void evict() const {
        machine->now_ns += (machine->evictions++ == machine->stalled_eviction ? 2500 : 400) * kMicrosecond;
        machine->cold = true;
    }
    bool sleep_until(std::int64_t due_ns) const {
        machine->sleeps_ns.push_back(due_ns - machine->now_ns);
        machine->now_ns = std::max(machine->now_ns, due_ns) + (std::exchange(machine->cold, false) ? 9000 : 2000);
        return true;
    }
};

struct WarmAndCold {
    Series warm;
    Series cold;
    Series skipped;
};

WarmAndCold serve_warm_and_cold(CachedMachine& machine, int alarms) {
    Recorder warm(1, kMillisecond);
    Recorder cold(1, kMillisecond);
    Recorder skipped(1, kMillisecond);
    const CachedCpu cpu{&machine};
    WarmAndColdStream<CachedCpu> stream(cpu, std::make_unique<TimerStream<CachedCpu>>(cpu, kMillisecond, std::nullopt),
                                        CacheTiming::of(kMillisecond, 400 * kMicrosecond), warm, cold);
    stream.start(skipped);
    for (int alarm = 0; alarm < alarms; ++alarm) {
        stream.serve_next(skipped);
    }
    return {warm.collect().stages[0], cold.collect().stages[0], skipped.collect().stages[0]};
}

TEST(WarmAndColdStream, AlternatesAfterSleepsOfOneLength) {
    CachedMachine machine;
    const WarmAndCold found = serve_warm_and_cold(machine, 21);
    EXPECT_EQ(found.warm.count(), 10U);
    EXPECT_EQ(found.cold.count(), 10U);
    EXPECT_NEAR(*found.warm.max_ns, 2000, 50);
    EXPECT_NEAR(*found.cold.min_ns, 9000, 50);
    // After the first, each alarm has a rest, a sleep that warms, and a last sleep.
    EXPECT_NEAR(machine.sleeps_ns.at(57), 102'000, 500);
    EXPECT_NEAR(machine.sleeps_ns.at(60), 102'000, 500);
}

TEST(WarmAndColdStream, NeverCountsItsOwnEvictionAsLatency) {
    CachedMachine machine{.stalled_eviction = 3};
    const WarmAndCold found = serve_warm_and_cold(machine, 21);
    EXPECT_NEAR(*found.cold.max_ns, 9000, 50);
    EXPECT_NEAR(*found.warm.max_ns, 2000, 50);
    const std::uint64_t due = machine.now_ns / kMillisecond;
    EXPECT_EQ(found.warm.count() + found.cold.count() + found.skipped.count() + found.skipped.missed, due);
}

TEST(CachePeriod, LeavesHalfOfItselfFree) {
    EXPECT_EQ(period_for_eviction(4096, 1000), kMillisecond);
    EXPECT_EQ(period_for_eviction(64U << 20, kMillisecond), 20 * kMillisecond);
    EXPECT_EQ(period_for_eviction(64U << 20, 30 * kMillisecond), 100 * kMillisecond);
}

TEST(SwitchDoubts, NameTasksThatDidNotAlternate) {
    Series series{.name = "yield"};
    series.histogram.add({500, 600, 1000});
    EXPECT_TRUE(doubts_about_switches(series, {1000, 1004, 1005}).empty());
    EXPECT_TRUE(doubts_about_switches(series, {4000, 4004, 1005}).at(0).starts_with("yield: only 25.0%"));
    EXPECT_NE(doubts_about_switches(series, {1000, 1000, 2000}).at(0).find("2.00 switches"), std::string::npos);
}

}  // namespace
}  // namespace bc635
