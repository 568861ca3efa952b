#include <algorithm>
#include <random>
#include <set>

#include "libbc635/base/text.hpp"
#include "libbc635/result/culprits.hpp"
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
        {"spikes", R"([{"time": "2026-01-31T09:00:00Z", "latency_ns": 1, "causes": [{"kind": "task", "stack": [1]}]}])",
         "causes[0]: stack[0]"},
        {"culprits", R"([{"kind": "irq", "spikes": 2, "total_ns": 1, "worst_ns": 1,
                          "stacks": [{"spikes": 3, "total_ns": 1}]}])",
         "no more spikes than the culprit"},
    };
    for (const auto& bad : cases) {
        EXPECT_TRUE(refuses([&] { result_from_value(to_value(run).set(bad[0], parse_json(bad[1]))); }, bad[2]));
    }
}

using Names = std::vector<std::string>;

Spike spike_in(Names stack, std::string owner = "", int pid = 42) {
    return {1, 1, "user", 500, {{"task", "app", 400, pid, "fifo", 99, std::move(stack), std::move(owner)}}};
}

TEST(SpikeLog, DetailsAreWrittenOnlyWhereKnownAndComeBack) {
    Result run;
    run.spikes.add({spike_in({"spin", "app+0x1a2b"}, "armed by app [42]"), spike_by("plain", 2)});
    const Value file = parse_json(to_json(to_value(run)));
    EXPECT_TRUE(file["spikes"].items().at(0)["causes"].items().at(0) == parse_json(R"({"kind": "task", "name": "app",
        "duration_ns": 400, "pid": 42, "policy": "fifo", "priority": 99, "stack": ["spin", "app+0x1a2b"],
        "owner": "armed by app [42]"})"));
    EXPECT_EQ(file["spikes"].items().at(1)["causes"].items().at(0).members().size(), 4U);
    EXPECT_TRUE(result_from_value(file) == run);
}

TEST(SpikeLog, DetailsAreCutToTheirLimitsBetweenCharacters) {
    std::string long_name;
    for (int count = 0; count < 500; ++count) {
        long_name += "é";
    }
    Spike spike = spike_in(Names(200, long_name), long_name);
    spike.causes.resize(8, spike.causes.front());
    Result run;
    run.spikes.add({spike});
    const std::vector<Cause>& causes = run.spikes.kept.at(0).causes;
    EXPECT_TRUE(causes.at(2).stack == Names(48, long_name.substr(0, 116) + "..."));
    EXPECT_EQ(causes.at(2).owner, long_name.substr(0, 236) + "...");
    EXPECT_TRUE(causes.at(3).stack.empty());
    EXPECT_TRUE(result_from_value(parse_json(to_json(to_value(run)))) == run);
    EXPECT_TRUE(result_from_value(to_value(run).set("spikes", spikes_value({spike}))) == run);
}

TEST(SpikeLog, InnerFramesOffsetsAndNumbersDoNotSplinterACulprit) {
    SpikeLog log;
    const Names poll{"do_sys_poll", "__x64_sys_poll", "do_syscall_64", "main"};
    for (int count = 0; count < 300; ++count) {
        Names inside = poll;
        inside.insert(inside.begin(), "helper" + std::to_string(count % 50));
        Spike after_its_exit = spike_in(inside);
        after_its_exit.causes[0].policy.clear();
        log.add({after_its_exit, spike_in(inside, "", count)});
        log.add({spike_in({count % 20 == 0 ? "stray" : "app+0x" + std::to_string(count), "main"})});
    }
    for (int count = 0; count < 100; ++count) {
        log.add({spike_in({}, format_count(950 + count) + "ms for eth0 [7], CPU " + std::to_string(count % 2))});
    }
    log.add({spike_in({}, "950ms for eth1 [7], CPU 0")});
    ASSERT_EQ(log.culprits.size(), 4U);
    EXPECT_EQ(log.culprits[0].policy, "fifo");
    EXPECT_EQ(log.culprits[0].call, "poll()");
    EXPECT_EQ(log.culprits[0].stacks.size(), Culprit::kMostStacks);
    EXPECT_TRUE(usual_stack(log.culprits[0]) == (StackShare{poll, 600, 240'000}));
    EXPECT_TRUE(usual_stack(log.culprits[1]) == (StackShare{{"app", "main"}, 285, 114'000}));
    EXPECT_EQ(log.culprits[2].owner, "Nms for eth0 [7], CPU N");
    EXPECT_EQ(log.culprits[2].spikes, 100U);
}

TEST(SpikeLog, AKernelStackOutlastsItsManyCallers) {
    const Names kernel{"zap_pte_range", "__x64_sys_munmap", "do_syscall_64"};
    for (const int callers : {2, 30}) {
        SpikeLog log;
        for (int count = 0; count < 90; ++count) {
            Names stack = kernel;
            stack.insert(stack.end(), {"caller" + std::to_string(count % callers), "a", "b", "c", "main"});
            log.add({spike_in(stack)});
        }
        EXPECT_TRUE(usual_stack(log.culprits.at(0)) == (StackShare{kernel, 90, 36'000})) << callers;
    }
}

TEST(SpikeLog, ACallIsFoundWithoutItsWrapper) {
    EXPECT_EQ(culprit_of(spike_in({"vfs_read", "ksys_read", "do_syscall_64", "main"})).call, "read()");
    EXPECT_EQ(culprit_of(spike_in({"ksys_read", "x64_sys_call", "do_syscall_64"})).call, "read()");
    EXPECT_EQ(culprit_of(spike_in({"fput", "syscall_exit_to_user_mode", "do_syscall_64"})).call, "");
}

TEST(SpikeLog, SurplusNamesakesKeepAPriorityOnlyIfTheyShareIt) {
    SpikeLog same;
    SpikeLog varied;
    for (int count = 1; count < 30; ++count) {
        Spike spike = spike_in({"__x64_sys_c" + std::to_string(count)});
        same.add({spike});
        spike.causes[0].priority = count;
        varied.add({spike});
    }
    EXPECT_EQ(std::ranges::count(same.culprits, std::optional(99), &Culprit::priority), 7);
    EXPECT_LE(varied.culprits.size(), 7U);
    EXPECT_FALSE(varied.culprits.at(0).priority);
}

TEST(SpikeLog, ThinningChargesForRepeatedFramesAndForOwners) {
    SpikeLog log;
    for (int count = 0; count < 20; ++count) {
        log.add({spike_in(Names(48, "f"), std::string(200, 'o') + " " + std::to_string(count))});
    }
    log.thin_out(10);
    std::size_t frames = 0;
    std::size_t owner_bytes = 0;
    for (const Spike& spike : log.kept) {
        frames += spike.causes[0].stack.size();
        owner_bytes += spike.causes[0].owner.size();
    }
    EXPECT_TRUE(frames >= 480 && frames <= 688) << frames;
    EXPECT_TRUE(owner_bytes >= 1000 && owner_bytes <= 2000) << owner_bytes;
}

TEST(SpikeLog, RandomStacksStayBoundedAndEveryCountAddsUp) {
    std::mt19937 random(13);
    Result run;
    std::uint64_t by_app = 0;
    for (int part = 0; part < 40; ++part) {
        std::vector<Spike> spikes;
        for (int count = 0; count < 25; ++count) {
            Names stack(1 + random() % 30);
            std::ranges::generate(stack, [&] { return "__x64_sys_" + std::to_string(random() % 900); });
            spikes.push_back(spike_in(stack));
            const bool is_app = random() % 2 == 0;
            spikes.back().causes[0].name = is_app ? "app" : std::to_string(random() % 200);
            by_app += is_app ? 1 : 0;
        }
        run.spikes.add(spikes);
    }
    EXPECT_TRUE(result_from_value(parse_json(to_json(to_value(run)))) == run);
    EXPECT_LE(run.spikes.culprits.size(), SpikeLog::kNamedCulprits + 1);
    EXPECT_LE(std::ranges::count(run.spikes.culprits, "app", &Culprit::name), 7);
    EXPECT_GT(std::ranges::find(run.spikes.culprits, "app", &Culprit::name)->spikes, by_app * 8 / 10);

    const Spike worst = worst_spikes(run.spikes, 1).front();
    run.spikes.thin_out(10);
    std::set<std::string> names;
    for (const Culprit& culprit : run.spikes.culprits) {
        for (const StackShare& share : culprit.stacks) {
            names.insert(share.stack.begin(), share.stack.end());
        }
    }
    for (const Spike& spike : run.spikes.kept) {
        names.insert(spike.causes[0].stack.begin(), spike.causes[0].stack.end());
    }
    EXPECT_LE(join({names.begin(), names.end()}, "").size(), 2000U);
    EXPECT_TRUE(worst_spikes(run.spikes, 1).front() == worst);
    EXPECT_TRUE(run.spikes.count_by_kind() == (decltype(run.spikes.count_by_kind()){{"task", 1000}}));
}

}  // namespace
}  // namespace bc635::samples
