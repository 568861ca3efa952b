// What this program takes from the kernel's profiler. The list is closed, since root opens these for the service.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "libbc635/base/file.hpp"

namespace bc635 {

enum class PerfKind {
    /// The CPU wakes the request's sampler. A sample holds only PERF_SAMPLE_TIME.
    kWakeups,
    /// The CPU switches to it. A sample also holds PERF_SAMPLE_CPU, so that its length tells it from a wake-up.
    kSwitches,
    /// The CPU's clock, which expires in the hard interrupt on every kernel. Its period is in nanoseconds, and at first
    /// a second. A sample holds PERF_SAMPLE_TID, PERF_SAMPLE_TIME and PERF_SAMPLE_CALLCHAIN.
    kGuard,
    /// No event, but /proc/kallsyms. It shows zeros unless whoever opened it may see addresses.
    kSymbols,
    /// A kGuard whose samples hold the user's StackRegisters and 8 KiB of its stack, on x86-64 and arm64.
    /// That is other programs' memory, so it is never lent.
    kGuardWithUserStack,
};

struct PerfRequest {
    PerfKind kind = PerfKind::kSymbols;
    int cpu = 0;
    std::uint32_t tag = 0;  ///< Tells one sampler of a CPU from another.

    /// The name that the sampler must take. Its ID would not do: in a container, the kernel knows it by another.
    std::string sampler_name() const;
};

/// With this process's own rights. Throws Error, with the cause and the fix.
Fd open_perf_directly(const PerfRequest& request);
/// The same, except that the service's user gets it from the lender.
Fd open_perf(const PerfRequest& request);

/// The lender gives out a kind only while root keeps this file: for one CPU, or for any.
Path perf_loan(PerfKind kind, std::optional<int> cpu = std::nullopt);
/// The lender's side, as root: answers the one request of a connection.
void answer_perf_request(const Fd& connection);

}  // namespace bc635
