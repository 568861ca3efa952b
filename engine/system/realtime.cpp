#include "engine/system/realtime.hpp"

#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

std::uint64_t soft_limit(int resource) noexcept {
    rlimit limit{};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

bool set_policy(int policy, int priority) noexcept {
    const sched_param parameters{.sched_priority = priority};
    return sched_setscheduler(0, priority == 0 && is_realtime_policy(policy) ? SCHED_OTHER : policy, &parameters) == 0;
}

/// A sampler runs only the program, the C library and the C++ library; the others need not be resident.
int lock_code(dl_phdr_info* object, std::size_t /*size*/, void* /*data*/) {
    const std::string_view name = object->dlpi_name;
    if (name.empty() || name.find("/libc.so") != std::string_view::npos ||
        name.find("/libstdc++.so") != std::string_view::npos) {
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (segment.p_type == PT_LOAD) {
                mlock(reinterpret_cast<const void*>(object->dlpi_addr + segment.p_vaddr), segment.p_memsz);
            }
        }
    }
    return 0;
}

}  // namespace

bool has_capability(int capability, const Path& procfs) {
    const std::string status = read_attribute(procfs / "self/status").value_or("");
    for (const std::string_view line : split(status, '\n')) {
        if (line.starts_with("CapEff:")) {
            return (to_integer(words(line).back(), 16).value_or(0) >> capability & 1) != 0;
        }
    }
    return false;
}

Privileges Privileges::read(const Path& procfs) {
    const std::string user_map = read_attribute(procfs / "self/uid_map").value_or("");
    return {.cap_sys_nice = has_capability(CAP_SYS_NICE, procfs),
            .cap_ipc_lock = has_capability(CAP_IPC_LOCK, procfs),
            .in_user_namespace = !user_map.empty() && !user_map.ends_with(" 4294967295"),
            .priority_limit = soft_limit(RLIMIT_RTPRIO),
            .lock_limit_bytes = soft_limit(RLIMIT_MEMLOCK)};
}

const char* name_of_policy(int policy) noexcept {
    switch (policy) {
        case SCHED_FIFO:
            return "fifo";
        case SCHED_RR:
            return "rr";
        case SCHED_BATCH:
            return "batch";
        case SCHED_IDLE:
            return "idle";
        default:
            return "other";
    }
}

int request_priority(int priority, int policy) noexcept {
    if (set_policy(policy, priority)) {
        return priority;
    }
    const int allowed = static_cast<int>(std::min<std::uint64_t>(soft_limit(RLIMIT_RTPRIO), priority));
    if (set_policy(policy, allowed)) {
        return allowed;
    }
    set_policy(SCHED_OTHER, 0);
    return 0;
}

std::string explain_priority_denial(int wanted, int granted, const Privileges& privileges) {
    const std::string outcome =
        granted > 0 ? fmt::format("real-time priority {} was denied, so the sampler runs at {}", wanted, granted)
                    : fmt::format("real-time priority {} was denied, so any task can delay the sampler", wanted);
    if (privileges.allow_priority(wanted)) {
        return outcome +
               ": the process may have it, but its cgroup has no real-time budget. Raise the cgroup's "
               "cpu.rt_runtime_us (docker run --cpu-rt-runtime), or run in the root cgroup";
    }
    return fmt::format(
        "{}: the process lacks CAP_SYS_NICE{} and its rtprio limit is {}. Run as root, or set "
        "'USER - rtprio {}' in /etc/security/limits.conf",
        outcome, privileges.in_user_namespace ? " outside its user namespace" : "", privileges.priority_limit, wanted);
}

std::optional<RealtimeBudget> RealtimeBudget::read(const Path& procfs) {
    const std::int64_t runtime_us = read_integer_attribute(procfs / "sys/kernel/sched_rt_runtime_us").value_or(-1);
    const std::int64_t period_us = read_integer_attribute(procfs / "sys/kernel/sched_rt_period_us").value_or(0);
    if (runtime_us < 0 || runtime_us >= period_us) {
        return std::nullopt;
    }
    return RealtimeBudget{runtime_us * kMicrosecond, period_us * kMicrosecond};
}

bool RealtimeBudget::is_near(std::int64_t busy_ns, std::int64_t elapsed_ns) const noexcept {
    const double allowed_ns = static_cast<double>(elapsed_ns) * runtime_ns / period_ns;
    return elapsed_ns >= period_ns / 2 && busy_ns >= 0.95 * allowed_ns;
}

MemoryLock lock_memory(const std::vector<std::span<const std::byte>>& sampler_memory) {
    // Without MCL_ONFAULT, every other thread's whole stack would become resident.
    const bool all = mlockall(MCL_CURRENT | MCL_ONFAULT) == 0;
    const bool samplers = std::ranges::all_of(
        sampler_memory, [](std::span<const std::byte> memory) { return mlock(memory.data(), memory.size()) == 0; });
    dl_iterate_phdr(lock_code, nullptr);
    if (!samplers) {
        return MemoryLock::kNone;
    }
    return all ? MemoryLock::kAll : MemoryLock::kSamplers;
}

std::string explain_lock_denial(MemoryLock granted, const Privileges& privileges) {
    return fmt::format(
        "{}, so a page fault can show as latency: the process lacks CAP_IPC_LOCK and its memlock limit is {} KiB. Run "
        "as root, or set 'USER - memlock unlimited' in /etc/security/limits.conf",
        granted == MemoryLock::kSamplers ? "only the samplers' own memory is locked" : "memory is not locked",
        privileges.lock_limit_bytes / 1024);
}

Fd limit_idle_states(std::int64_t limit_ns, const Path& device) {
    Fd fd = open_file(device, O_WRONLY);
    const auto limit_us = static_cast<std::int32_t>(limit_ns / kMicrosecond);
    return fd && write(fd.get(), &limit_us, sizeof limit_us) == sizeof limit_us ? std::move(fd) : Fd();
}

std::string explain_idle_denial(int error_number) {
    return fmt::format(
        "idle states are not limited, so waking from deep idle counts as latency: /dev/cpu_dma_latency: {}. {}",
        errno_text(error_number),
        error_number == ENOENT ? "In a container, pass the device in" : "Run as root, or make the device writable");
}

}  // namespace bc635
