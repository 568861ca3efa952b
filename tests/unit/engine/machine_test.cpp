#include "engine/system/machine.hpp"

#include <gtest/gtest.h>
#include <linux/capability.h>

#include <random>

#include "engine/system/machine_counters.hpp"
#include "libbc635/result/conditions.hpp"
#include "tests/unit/kernel_tree.hpp"

namespace bc635::machines {
namespace {

class MachineTree : public KernelTree {
protected:
    MachineState state() const { return MachineState({1, 2}, folder_ / "sys", folder_ / "proc"); }
    MachineCounters counters() const { return MachineCounters({1, 2}, folder_ / "sys", folder_ / "proc"); }
    std::string modes() const {
        const Value conditions = state().conditions();
        return to_json(conditions["boot_preemption"]) + " " + to_json(conditions["preemption"]);
    }
    std::string warning(std::int64_t busy_ms) const {
        return state().throttling().warn_if_near(busy_ms * kMillisecond, 10 * kSecond).value_or("");
    }
    void steal(int cpu1, int cpu2) {
        put("proc/stat", "cpu  1 2 3 4 5 6 7 900 0 0\ncpu0 1 2 3 4 5 6 7 800 0 0\ncpu1 1 2 3 4 5 6 7 " +
                             std::to_string(cpu1) + " 0 0\ncpu2 1 2 3 4 5 6 7 " + std::to_string(cpu2) +
                             " 0 0\nintr 5\n");
    }
};

TEST_F(MachineTree, RecordsOnlyListedParametersWhateverTheirOrder) {
    put("proc/cmdline", R"(nosmt key="a idle=secret" nohz-full=2-3 idler=x "isolcpus=domain,2-3" -- pci=secret)");
    EXPECT_EQ(state().conditions()["kernel_parameters"], Value("isolcpus=domain,2-3 nohz_full=2-3 nosmt"));
}

TEST_F(MachineTree, NoCommandLineGivesAwayAnUnlistedValue) {
    const std::vector<std::string> pieces{
        "nosmt",  "idle=poll", "--", "", "key=secret", R"(key="x idle=secret")", R"("key=x pci=secret y")",
        "secret", "=secret"};
    std::mt19937 random(635);
    for (int round = 0; round < 100; ++round) {
        std::string line = "threadirqs";
        while (random() % 8 != 0) {
            line += " \t"[random() % 2] + pieces[random() % pieces.size()];
        }
        put("proc/cmdline", line);
        const std::string kept = KernelSetup(folder_ / "sys", folder_ / "proc").parameters().value_or("");
        EXPECT_TRUE(kept.ends_with("threadirqs") && kept.find("secret") == std::string::npos) << line;
    }
}

TEST_F(MachineTree, TheActiveModeOfADynamicKernelIsNeverGuessed) {
    kernel("6.12.0", "PREEMPT_DYNAMIC");
    EXPECT_EQ(modes(), "null null");
    put("boot/config-6.12.0",
        "# CONFIG_PREEMPT_NONE is not set\nCONFIG_PREEMPT_VOLUNTARY=y\nCONFIG_PREEMPT_DYNAMIC=y\n");
    EXPECT_EQ(modes(), R"("voluntary" null)");
    put("proc/cmdline", "preempt=full preempt=none preempt=ful");
    EXPECT_EQ(modes(), R"("none" null)");
    put("sys/kernel/debug/sched/preempt", "none voluntary (full) \n");
    EXPECT_EQ(modes(), R"("none" "full")");
}

TEST_F(MachineTree, AKernelIgnoresAModeThatItCannotTake) {
    kernel("5.10.0", "");
    put("proc/cmdline", "preempt=none");
    put("boot/config-5.10.0", "CONFIG_PREEMPT_VOLUNTARY=y\n");
    EXPECT_EQ(modes(), R"("voluntary" "voluntary")");
    put("proc/sys/kernel/version", "#1 SMP PREEMPT_RT");
    put("boot/config-5.10.0", "CONFIG_PREEMPT_LAZY=y\nCONFIG_PREEMPT_RT=y\nCONFIG_PREEMPT_DYNAMIC=y\n");
    EXPECT_EQ(modes(), R"("lazy" null)");
}

TEST_F(MachineTree, TuningsAreDeclaredReadAfreshAndKeptWhileUnreadable) {
    kernel("6.12.0", "PREEMPT_DYNAMIC");
    put("sys/devices/system/cpu/online", "0-3");
    put("sys/devices/system/cpu/isolated", "2-3\n");
    put("sys/devices/system/cpu/nohz_full", "(null)\n");
    fair_server(1, "0");
    fair_server(2, "20000000");
    MachineState machine = state();
    const Value first = Value(machine.conditions()).update(counters().totals());
    for (const auto& member : first.members()) {
        EXPECT_NE(find_condition(member.first), nullptr) << member.first;
    }
    EXPECT_EQ(first["isolated_cpus"], Value("2-3"));
    EXPECT_EQ(first["nohz_full_cpus"], Value(""));
    EXPECT_EQ(first["sched_rt_runtime_us"], Value(950000));
    put("proc/sys/kernel/sched_rt_runtime_us", "-1");
    std::filesystem::remove_all(folder_ / "sys/kernel/debug");
    EXPECT_EQ(machine.conditions()["sched_rt_runtime_us"], Value(-1));
    EXPECT_EQ(machine.conditions()["fair_server_runtime_ns"], Value(20 * kMillisecond));
    EXPECT_TRUE(state().conditions()["fair_server_runtime_ns"].is_null());
}

TEST_F(MachineTree, ABusySamplerIsWarnedOfWithTheRemedyOfItsKernel) {
    kernel("6.1.0-18-amd64", "");
    EXPECT_EQ(warning(5000), "");
    EXPECT_TRUE(warning(9500).ends_with("or: sysctl kernel.sched_rt_runtime_us=-1"));
    put("proc/sys/kernel/sched_rt_runtime_us", "-1");
    EXPECT_EQ(warning(9500), "");
    put("proc/sys/kernel/osrelease", "6.12-rc1");
    EXPECT_EQ(warning(5000), "");
    EXPECT_NE(warning(9500).find("50ms are throttling"), std::string::npos);
    EXPECT_TRUE(warning(9500).ends_with("or: echo 0 | tee /sys/kernel/debug/sched/fair_server/cpu*/runtime"));
    fair_server(1, "0");
    fair_server(2, "0");
    EXPECT_EQ(warning(10000), "");
}

TEST_F(MachineTree, StealIsThatOfTheMeasuredCpusSinceTheStart) {
    EXPECT_EQ(counters().totals(), parse_json(R"({"steal_ns": null, "smi_count": null})"));
    steal(0, 0);
    EXPECT_EQ(counters().totals()["steal_ns"], Value(0));
    put("proc/cpuinfo", "flags : fpu hypervisor\n");
    EXPECT_TRUE(counters().totals()["steal_ns"].is_null()) << "this hypervisor may report none";
    steal(10, 20);
    const MachineCounters run = counters();
    steal(13, 24);
    EXPECT_EQ(run.totals()["steal_ns"], Value(70 * kMillisecond));
}

TEST_F(MachineTree, SmisComeFromTheEventThatSysfsNamesButNotInAGuest) {
    // The software event cpu-clock stands in, since no test can cause an SMI.
    put("sys/bus/event_source/devices/msr/type", "1");
    put("sys/bus/event_source/devices/msr/events/smi", "event=0x00");
    put("sys/devices/system/cpu/online", "0-2");
    const MachineCounters run = counters();
    const Value first = run.totals()["smi_count"];
    if (first.is_null() && !has_capability(CAP_SYS_ADMIN)) {
        GTEST_SKIP() << "counting a CPU's events takes CAP_SYS_ADMIN";
    }
    EXPECT_GT(run.totals()["smi_count"].as_integer(), first.as_integer());
    put("proc/cpuinfo", "flags : fpu hypervisor\n");
    EXPECT_TRUE(counters().totals()["smi_count"].is_null());
}

}  // namespace
}  // namespace bc635::machines
