#include <gtest/gtest.h>

#include <algorithm>

#include "driver/doctor/findings.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635 {
namespace {

class Doctor : public daemon::InScratchFolder {
protected:
    void put(const Path& file, std::string_view text) {
        std::filesystem::create_directories((folder_ / file).parent_path());
        write_atomically(folder_ / file, text);
    }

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
    put("proc/sys/kernel/version", "#1 SMP PREEMPT_DYNAMIC Debian");
    put("proc/sys/kernel/sched_rt_runtime_us", "950000\n");
    put("proc/sys/kernel/sched_rt_period_us", "1000000\n");
    put("sys/devices/system/cpu/online", "0,2\n");
    put("sys/devices/system/cpu/cpu2/cpuidle/state3/latency", "133\n");
    put("sys/devices/system/cpu/cpu2/cpuidle/state3/name", "C6\n");
    put("sys/devices/system/cpu/cpu2/cpufreq/scaling_governor", "powersave\n");
    put("sys/devices/system/clocksource/clocksource0/current_clocksource", "hpet\n");
    put("sys/devices/system/clocksource/clocksource0/available_clocksource", "tsc hpet acpi_pm\n");
    put("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
    expect_fault("kernel", "not PREEMPT_RT", "linux-image-rt");
    expect_fault("throttling", "50ms in every 1s", "sched_rt_runtime_us=-1");
    expect_fault("idle states", "C6 takes up to 133us", "cpupower");
    expect_fault("governor", "CPU 2", "performance");
    expect_fault("clock source", "hpet", "echo tsc");
    expect_fault("lockdown", "integrity", "mokutil");
}

TEST_F(Doctor, FindsNothingWrongWithATunedMachine) {
    put("proc/sys/kernel/version", "#1 SMP PREEMPT_RT Debian");
    put("proc/sys/kernel/sched_rt_runtime_us", "-1\n");
    put("proc/cpuinfo", "flags\t\t: fpu tsc\n");
    put("sys/devices/system/cpu/online", "0\n");
    put("sys/devices/system/cpu/cpu0/cpuidle/state3/latency", "133\n");
    put("sys/devices/system/cpu/cpu0/cpuidle/state3/disable", "1\n");
    put("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance\n");
    put("sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc\n");
    for (const char* topic : {"kernel", "throttling", "idle states", "governor", "clock source", "virtualisation"}) {
        EXPECT_EQ(finding(topic).level, Diagnosis::Level::kOk) << topic;
    }
}

}  // namespace
}  // namespace bc635
