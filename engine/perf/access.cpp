#include "engine/perf/access.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/system/tracefs_root.hpp"
#include "libbc635/arch/processor.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

bool is_tracepoint(PerfKind kind) {
    return kind == PerfKind::kWakeups || kind == PerfKind::kSwitches;
}

std::uint64_t scheduler_tracepoint(const char* name) {
    const Fd root = open_tracefs();
    const Fd file(openat(root.get(), fmt::format("events/sched/{}/id", name).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        throw environment_error("cannot find the tracepoint {} in {}: {}. {}", name, kTracefsMountPoint, errno_text(),
                                errno == ENOENT ? "Use a kernel that has it" : "Run as root");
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
    if (is_tracepoint(kind)) {
        const bool wakeups = kind == PerfKind::kWakeups;
        attributes.type = PERF_TYPE_TRACEPOINT;
        attributes.config = scheduler_tracepoint(wakeups ? "sched_waking" : "sched_switch");
        attributes.sample_period = 1;
        attributes.sample_type = wakeups ? PERF_SAMPLE_TIME : PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    } else {
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_CPU_CLOCK;
        attributes.sample_period = kSecond;
        attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
    }
    if (kind == PerfKind::kGuardWithUserStack && kProcessor.stack_registers.perf_mask != 0) {
        attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = kProcessor.stack_registers.perf_mask;
        attributes.sample_stack_user = 8192;
        attributes.exclude_callchain_user = 1;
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

std::string PerfRequest::sampler_name() const {
    return fmt::format("bc635/{}:{:04x}", cpu, tag & UINT16_MAX);
}

Fd open_perf_directly(const PerfRequest& request) {
    if (request.kind == PerfKind::kSymbols) {
        if (Fd symbols = open_file("/proc/kallsyms", O_RDONLY)) {
            return symbols;
        }
        throw environment_error("cannot open /proc/kallsyms: {}. Use a kernel built with CONFIG_KALLSYMS",
                                errno_text());
    }
    const perf_event_attr attributes = attributes_of(request.kind);
    Fd event(static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, request.cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    if (const int error_number = errno; !event) {
        throw environment_error("perf_event_open fails for CPU {}: {}{}", request.cpu, errno_text(error_number),
                                perf_fix(error_number));
    }
    // The kernel lets an event's filter be set only once, so a borrower cannot widen it.
    // A timer expires in a hard (8) or a soft (16) interrupt. A wake-up by a task is a signal's, such as SIGCONT.
    const std::string filter = request.kind == PerfKind::kWakeups
                                   ? fmt::format(R"(comm == "{}" && common_flags & 24)", request.sampler_name())
                                   : fmt::format(R"(next_comm == "{}")", request.sampler_name());
    if (is_tracepoint(request.kind) && ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) != 0) {
        throw environment_error("this kernel refuses the tracepoint filter {}: {}", filter, errno_text());
    }
    return event;
}

}  // namespace bc635
