#include <gtest/gtest.h>

#include <algorithm>

#include "engine/doctor/findings.hpp"
#include "libbc635/arch/processor.hpp"
#include "tests/unit/kernel_tree.hpp"

namespace bc635 {
namespace {

const std::string kCounter(kProcessor.clock_source);

class Doctor : public KernelTree {
protected:
    Diagnosis finding(std::string_view topic) {
        const std::vector<Diagnosis> all = examine_machine({folder_ / "sys", folder_ / "proc", folder_ / "dev"});
        return all.at(std::ranges::find(all, topic, &Diagnosis::topic) - all.begin());
    }

    void expect_fault(std::string_view topic, std::string_view text, std::string_view fix) {
        const Diagnosis found = finding(topic);
        EXPECT_NE(found.level, Diagnosis::Level::kOk) << topic;
        EXPECT_NE(found.text.find(text), std::string::npos) << found.text;
        EXPECT_NE(found.fix.find(fix), std::string::npos) << found.fix;
    }
};

TEST_F(Doctor, NamesEachFaultOfAnUntunedMachineWithItsFix) {
    kernel("6.1.0", "PREEMPT_DYNAMIC");
    put("sys/devices/system/cpu/online", "0,2\n");
    put("sys/devices/system/cpu/cpu2/cpuidle/state3/latency", "133\n");
    put("sys/devices/system/cpu/cpu2/cpuidle/state3/name", "C6\n");
    put("sys/devices/system/cpu/cpu2/cpufreq/scaling_governor", "powersave\n");
    put("sys/devices/system/clocksource/clocksource0/current_clocksource", "hpet\n");
    put("sys/devices/system/clocksource/clocksource0/available_clocksource", kCounter + " hpet acpi_pm\n");
    expect_fault("kernel", "not PREEMPT_RT", "");
    expect_fault("throttling", "50ms in every 1s", "sched_rt_runtime_us=-1");
    expect_fault("idle states", "C6 takes up to 133us", "cpupower");
    expect_fault("governor", "CPU 2", "performance");
    expect_fault("clock source", "hpet", "echo " + kCounter);
}

TEST_F(Doctor, AdvisesOnlyARealtimeKernelThatSuitsTheMachine) {
    const auto advice = [&](const std::string& id, const std::string& cpu, std::string_view release) {
        kernel(release, "PREEMPT_DYNAMIC");
        put("etc/os-release", "VERSION_ID=13\nID=" + id + "\nID_LIKE=debian\n");
        put("sys/devices/system/cpu/modalias", "cpu:type:" + cpu + ":feature:,0000,0001\n");
        const std::string fix = finding("kernel").fix;
        return fix.substr(0, fix.find("  #"));
    };
    const std::string pc = "x86,ven0000fam0006mod009E";
    EXPECT_EQ(advice("debian", pc, "6.12.38+deb13-amd64"), "apt-get install linux-image-rt-amd64");
    EXPECT_EQ(advice("debian", "aarch64", "6.1.0-37-cloud-arm64"), "apt-get install linux-image-rt-arm64");
    EXPECT_EQ(advice("debian", "aarch64", "6.12.47+rpt-rpi-2712"), "apt-get install linux-image-rpi-v8-rt");
    EXPECT_EQ(advice("debian", "aarch64", "6.1.115-vendor-rk35xx"), "");
    EXPECT_EQ(advice("ubuntu", pc, "6.8.0-51-generic"), "apt-get install ubuntu-realtime");
    EXPECT_EQ(advice("\"rhel\"", pc, "5.14.0-503.el9.x86_64"), "dnf install kernel-rt");
    EXPECT_EQ(advice("poky", pc, "6.6.23-yocto-standard"), "");
}

TEST_F(Doctor, WarnsOfPreemptNoneUntilItIsSwitched) {
    kernel("6.12.0", "PREEMPT_DYNAMIC");
    expect_fault("preemption", "unknown", "");
    put("proc/cmdline", "preempt=none");
    expect_fault("preemption", "booted with preempt=none", "preempt=full");
    EXPECT_EQ(finding("preemption").level, Diagnosis::Level::kWarning);
    put("sys/kernel/debug/sched/preempt", "none voluntary (full)");
    EXPECT_EQ(finding("preemption").level, Diagnosis::Level::kOk);
}

TEST_F(Doctor, KnowsThatTheFairServerThrottlesWhateverTheSysctl) {
    kernel("7.3.0", "PREEMPT_DYNAMIC");
    put("sys/devices/system/cpu/online", "0\n");
    put("proc/sys/kernel/sched_rt_runtime_us", "1000000\n");
    expect_fault("throttling", "50ms in every 1s if an ordinary task waits (its default", "fair_server/cpu*/runtime");
    fair_server(0, "10000000");
    expect_fault("throttling", "10ms in every 1s", "fair_server");

    fair_server(0, "0");
    put("proc/sys/kernel/sched_rt_runtime_us", "950000\n");
    put("boot/config-7.3.0", "CONFIG_PREEMPT_LAZY=y\n# CONFIG_RT_GROUP_SCHED is not set\n");
    EXPECT_EQ(finding("throttling").level, Diagnosis::Level::kOk);
    put("boot/config-7.3.0", "CONFIG_PREEMPT_LAZY=y\nCONFIG_RT_GROUP_SCHED=y\n");
    expect_fault("throttling", "50ms in every 1s", "sched_rt_runtime_us=-1");
}

TEST_F(Doctor, FindsNothingWrongWithATunedMachine) {
    put("proc/sys/kernel/version", "#1 SMP PREEMPT_RT Debian");
    put("proc/sys/kernel/sched_rt_runtime_us", "-1\n");
    put("proc/cpuinfo", "flags\t\t: fpu tsc\n");
    put("sys/devices/system/cpu/online", "0\n");
    put("sys/devices/system/cpu/cpu0/cpuidle/state3/latency", "133\n");
    put("sys/devices/system/cpu/cpu0/cpuidle/state3/disable", "1\n");
    put("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance\n");
    put("sys/devices/system/clocksource/clocksource0/current_clocksource", kCounter + "\n");
    for (const char* topic :
         {"kernel", "preemption", "throttling", "idle states", "governor", "clock source", "virtualisation"}) {
        EXPECT_EQ(finding(topic).level, Diagnosis::Level::kOk) << topic;
    }
}

}  // namespace
}  // namespace bc635
