#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/trace/events.hpp"
#include "engine/trace/owner_log.hpp"
#include "engine/trace/tracepoints.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

struct TraceExtras {
    std::vector<int> threads;  ///< If there are any, the wakings of all others are not kept as events.
    bool for_saving = false;   ///< Whether what has been read is kept for `as_file` too.
};

/// Traces some CPUs in a tracefs instance of its own, which goes when this does, or when the process dies.
/// One thread at a time may use it, and not a real-time one. About every 100 ms:
///
///     const std::int64_t now = now_ns(CLOCK_MONOTONIC);
///     const auto events = tracer.read(cpu);
///     causes_of(events, {gap.start_ns, gap.end_ns, tid});  // For gaps that ended before `now`.
///     timer_interrupts(events, last, now);
///     tracer.forget_before(cpu, now);                      // Or the start of the oldest gap still to explain.
class Tracer {
public:
    /// Starts tracing. Throws Error, with the reason and the fix, where tracefs cannot be had.
    Tracer(const std::vector<int>& cpus, Traced what, TraceExtras extras = {});
    ~Tracer();

    /// All that it opens in an instance, relative to that.
    static std::vector<Path> files_used(const Path& instance);

    /// The CPU's events up to now, less those forgotten; none for a CPU that is not traced. They are valid until the
    /// next call for that CPU. The kernel holds about 60,000 between two reads, and this the latest 100,000.
    std::span<const TraceEvent> read(int cpu);
    /// Drops the events that no question about a later time needs.
    void forget_before(int cpu, std::int64_t time_ns);

    /// As far as the CPU has been read; null for one that is not traced.
    const OwnerLog* owners(int cpu) const;
    /// Those of every CPU. It reads only the CPUs that were last read before that time.
    std::vector<const OwnerLog*> all_owners(std::int64_t time_ns);
    bool traces(TraceEvent::Type type) const;

    /// Any thread may write "0" to it, which stops the trace. Close it before this goes.
    Fd open_switch() const;
    /// The latest of the trace, as the content of a file for trace-cmd. It holds kernel addresses. Throws Error.
    std::string as_file();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace bc635
