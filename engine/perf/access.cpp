#include "engine/perf/access.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/system/tracefs_root.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

std::uint64_t waking_tracepoint() {
    const Fd root = open_tracefs();
    const Fd file(openat(root.get(), "events/sched/sched_waking/id", O_RDONLY | O_CLOEXEC));
    if (!file) {
        throw environment_error("cannot find the tracepoint sched_waking in {}: {}. {}", kTracefsMountPoint,
                                errno_text(), errno == ENOENT ? "Use a kernel that has it" : "Run as root");
    }
    return to_integer(trim(read_all(file.get(), "a tracepoint's number", 64))).value_or(0);
}

perf_event_attr attributes_of(PerfKind kind) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.disabled = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.sample_id_all = 1;
    // Nobody waits on a ring, and each wake-up costs the CPU an interrupt. One for each lap is the least there can be.
    attributes.watermark = 1;
    attributes.wakeup_watermark = INT32_MAX;
    if (kind == PerfKind::kWakeups) {
        attributes.type = PERF_TYPE_TRACEPOINT;
        attributes.config = waking_tracepoint();
        attributes.sample_period = 1;
        attributes.sample_type = PERF_SAMPLE_TIME;
        attributes.context_switch = 1;
    } else {
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_CPU_CLOCK;
        attributes.sample_period = kSecond;
        attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
    }
    return attributes;
}

const char* perf_fix(int error_number) {
    switch (error_number) {
        case EACCES:
        case EPERM:
            return ". Run as root with CAP_SYS_ADMIN, and with no system call filter or lockdown that bars it";
        case ENOSYS:
        case ENOENT:
            return ". Use a kernel built with CONFIG_PERF_EVENTS";
        case EMFILE:
            return ". Raise ulimit -n";
        default:
            return "";
    }
}

}  // namespace

Fd open_perf_directly(const PerfRequest& request) {
    if (request.kind == PerfKind::kSymbols) {
        if (Fd symbols = open_file("/proc/kallsyms", O_RDONLY)) {
            return symbols;
        }
        throw environment_error("cannot open /proc/kallsyms: {}. Use a kernel built with CONFIG_KALLSYMS",
                                errno_text());
    }
    const perf_event_attr attributes = attributes_of(request.kind);
    const pid_t thread = request.kind == PerfKind::kWakeups ? request.thread : -1;
    Fd event(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, request.cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    if (const int error_number = errno; !event) {
        throw environment_error("perf_event_open fails for CPU {}: {}{}", request.cpu, errno_text(error_number),
                                perf_fix(error_number));
    }
    return event;
}

}  // namespace bc635
