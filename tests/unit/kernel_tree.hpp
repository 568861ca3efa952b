#pragma once

#include <fstream>

#include "tests/unit/daemon/support.hpp"

namespace bc635 {

/// A generated machine: sys, proc and boot in a scratch folder.
class KernelTree : public daemon::InScratchFolder {
protected:
    void put(const Path& file, std::string_view text) {
        std::filesystem::create_directories((folder_ / file).parent_path());
        std::ofstream(folder_ / file) << text;
    }

    void kernel(std::string_view release, const std::string& preemption) {
        put("proc/sys/kernel/osrelease", release);
        put("proc/sys/kernel/version", "#1 SMP " + preemption + " Debian");
        put("proc/sys/kernel/sched_rt_runtime_us", "950000\n");
        put("proc/sys/kernel/sched_rt_period_us", "1000000\n");
        put("proc/cmdline", "ro quiet\n");
    }

    void fair_server(int cpu, std::string_view runtime_ns) {
        const Path folder = "sys/kernel/debug/sched/fair_server/cpu" + std::to_string(cpu);
        put(folder / "runtime", runtime_ns);
        put(folder / "period", "1000000000\n");
    }
};

}  // namespace bc635
