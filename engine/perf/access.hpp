// What this program takes from the kernel's profiler. The list is closed, since root opens these for the service.
#pragma once

#include <sys/types.h>

#include <optional>

#include "libbc635/base/file.hpp"

namespace bc635 {

enum class PerfKind {
    /// One thread's PERF_RECORD_SWITCH records, and a sample when it is woken, or anything is while it runs. Each
    /// holds only its time.
    kWakeups,
    /// The CPU's clock, which expires in the hard interrupt on every kernel. Its period is in nanoseconds, and at first
    /// a second. A sample holds PERF_SAMPLE_TID, PERF_SAMPLE_TIME and PERF_SAMPLE_CALLCHAIN.
    kGuard,
    /// No event, but /proc/kallsyms. It shows zeros unless whoever opened it may see addresses.
    kSymbols,
};

struct PerfRequest {
    PerfKind kind = PerfKind::kSymbols;
    int cpu = 0;
    pid_t thread = 0;  ///< For kWakeups: a thread of the process that asks.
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
