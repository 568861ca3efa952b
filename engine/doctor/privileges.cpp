#include <sched.h>
#include <unistd.h>

#include "engine/doctor/findings.hpp"
#include "engine/measure/options.hpp"
#include "engine/system/realtime.hpp"
#include "engine/system/realtime_thread.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

/// limits.conf takes a single user by number as a range of one.
std::string raise_limit(std::string_view limit) {
    return fmt::format("echo '{0}:{0} - {1}' >> /etc/security/limits.d/bc635.conf  # then log in again", getuid(),
                       limit);
}

Diagnosis priority_finding(const Privileges& privileges) {
    const int wanted = MeasureOptions().priority;
    const int granted = RealtimeThread("bc635/doctor", sched_getcpu(), wanted, {}).priority();
    if (granted == wanted) {
        return {"priority", Diagnosis::Level::kOk, fmt::format("SCHED_FIFO {} is granted", wanted)};
    }
    return {"priority", Diagnosis::Level::kWarning, explain_priority_denial(wanted, granted, privileges),
            privileges.allow_priority(wanted) ? fmt::format("echo {} > /sys/fs/cgroup/cpu/cgroup.procs", getppid())
                                              : raise_limit(fmt::format("rtprio {}", wanted))};
}

Diagnosis memory_finding(const Privileges& privileges) {
    const MemoryLock lock = lock_memory({});
    if (lock == MemoryLock::kAll) {
        return {"memory", Diagnosis::Level::kOk, "memory can be locked"};
    }
    return {"memory", Diagnosis::Level::kWarning,
            explain_lock_denial(privileges.lock_limit_bytes == 0 ? MemoryLock::kNone : lock, privileges),
            raise_limit("memlock unlimited")};
}

Diagnosis idle_limit_finding(const Path& device) {
    if (access(device.c_str(), W_OK) == 0) {
        return {"idle limit", Diagnosis::Level::kOk, "idle states can be limited"};
    }
    const int error_number = errno;
    return {"idle limit", Diagnosis::Level::kWarning, explain_idle_denial(error_number),
            error_number == ENOENT ? "" : fmt::format("chown {} /dev/cpu_dma_latency", getuid())};
}

}  // namespace

std::vector<Diagnosis> examine_privileges(const SystemRoots& roots) {
    const Privileges privileges = Privileges::read(roots.procfs);
    return {priority_finding(privileges), memory_finding(privileges),
            idle_limit_finding(roots.dev / "cpu_dma_latency")};
}

}  // namespace bc635
