#include "libbc635/result/spike_writer.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

Spike spike_by(std::string name, std::int64_t time_ns, std::int64_t latency_ns = 500) {
    return {time_ns, 1, "user", latency_ns, {{"task", std::move(name), latency_ns - 10, 42}, {"irq", "eth1", 10}}};
}

TEST(SpikeLog, KeepsTheWorstAndTheLatestAndCountsAll) {
    Result run;
    for (std::int64_t second = 0; second < 20; ++second) {
        std::vector<Spike> spikes;
        for (std::int64_t time_ns = second * 50; time_ns < second * 50 + 50; ++time_ns) {
            spikes.push_back(spike_by(time_ns % 4 == 0 ? "rare" : "hog", time_ns, 5000 - time_ns));
        }
        Result part;
        part.spikes.add(spikes);
        run.merge(part);
    }
    ASSERT_EQ(run.spikes.kept.size(), 200U);
    EXPECT_EQ(worst_spikes(run.spikes, 100).back().latency_ns, 4901);
    EXPECT_EQ(latest_spikes(run.spikes, 100).back().unix_ns, 900);
    EXPECT_EQ(run.spikes.count(), 1000U);
    EXPECT_TRUE(run.spikes.culprits.at(1) == (Culprit{"task", "rare", 250, 1'123'000, 5000}));
    EXPECT_TRUE(result_from_value(parse_json(to_json(to_value(run)))) == run);
}

TEST(SpikeLog, TheRankingIsBoundedAndStillNamesALateCulprit) {
    SpikeLog log;
    for (int task = 0; task < 300; ++task) {
        log.add(std::vector(3, spike_by(std::to_string(task), task)));
    }
    for (int second = 0; second < 10; ++second) {
        log.add({spike_by("late", 1000 + second), {.latency_ns = 700}});
    }
    EXPECT_LE(log.culprits.size(), SpikeLog::kNamedCulprits + 1);
    EXPECT_EQ(log.culprits.at(1).name, "late");
    EXPECT_EQ(log.culprits.at(1).spikes, 10U);
    EXPECT_TRUE(log.count_by_kind() == (decltype(log.count_by_kind()){{"task", 910}, {"untraced", 10}}));
}

TEST(SpikeLog, AFileWithoutCulpritsIsRankedAndABadOneIsRefused) {
    Result run;
    run.spikes.add({spike_by("hog", 1), spike_by("hog", 2)});
    EXPECT_TRUE(result_from_value(to_value(run).set("culprits", {})) == run);
    const std::vector<std::array<const char*, 3>> cases{
        {"spikes", R"([{"time": "noon", "latency_ns": 1}])", "spikes[0]: time"},
        {"spikes", R"([{"time": "2026-01-31T09:00:00Z", "latency_ns": 1, "causes": [{}]}])", "causes[0]: kind"},
        {"culprits", R"([{"kind": "irq", "spikes": 1, "total_ns": 1, "worst_ns": 1}])", "but 2 are listed"},
        {"culprits", R"([{"kind": "irq", "spikes": 9000000000000000000}])", "is outside"},
    };
    for (const auto& bad : cases) {
        EXPECT_TRUE(refuses([&] { result_from_value(to_value(run).set(bad[0], parse_json(bad[1]))); }, bad[2]));
    }
}

}  // namespace
}  // namespace bc635::samples
