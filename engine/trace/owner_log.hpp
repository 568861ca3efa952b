#pragma once

#include <bc635/histogram.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/trace/events.hpp"

namespace bc635 {

/// A time [start, end) in which a handler or a kworker ran one callback.
struct Callback {
    enum class Kind : std::uint8_t { kWork, kTimer, kRemoteCall, kTlbShootdown };

    std::int64_t start_ns = 0;
    std::int64_t end_ns = kUnbounded;
    Kind kind = Kind::kWork;
    std::uint64_t function = 0;
    int armer = -1;  ///< The task in which a timer was armed, if that was seen.
    /// Whether it was pinned or hard, as those are that the scheduler and the tick arm in whatever task is running.
    bool kernels_own = false;
};

struct SoftirqOrigin {
    std::int64_t entry_ns = 0;  ///< Of the softirq that it led to.
    TraceLevel level = TraceLevel::kTask;
    std::string_view handler;  ///< Empty for a task.
    int pid = -1;

    bool operator==(const SoftirqOrigin&) const = default;
};

struct IpiSend {
    enum class Kind : std::uint8_t { kReschedule, kCall, kTlbShootdown };

    std::int64_t time_ns = 0;
    Kind kind = Kind::kCall;
    int target = -1;  ///< Unknown for kTlbShootdown.
    int pid = -1;     ///< Of the sender; -1 for a handler, which acts for no task.
};

/// Follows one CPU's records, and keeps what tells on whose behalf things ran. Each list is in order of time.
class OwnerLog {
public:
    /// Only IPIs to `targets` are kept.
    OwnerLog(int cpu, std::vector<int> targets) : cpu_(cpu), targets_(std::move(targets)) {}

    void see(const TraceRecord& record);
    /// Leaves the IPIs, which other CPUs ask about.
    void forget_before(std::int64_t time_ns);

    int cpu() const noexcept { return cpu_; }
    const std::deque<Callback>& callbacks(TraceLevel level) const { return callbacks_[static_cast<int>(level)]; }
    const std::deque<SoftirqOrigin>& origins() const noexcept { return origins_; }
    const std::deque<IpiSend>& sends() const noexcept { return sends_; }
    /// Sends before this time may be missing.
    std::int64_t sends_whole_since_ns() const noexcept { return sends_whole_since_ns_; }

private:
    struct Arming {
        std::uint64_t function = 0;
        std::int64_t due_ns = 0;
        int pid = -1;
        bool kernels_own = false;
    };

    void begin_callback(TraceLevel level, const Callback& callback);
    void end_callback(TraceLevel level, std::int64_t time_ns);
    void see_loss(std::int64_t time_ns);
    void see_switch(const TraceEvent& event);
    void see_handler(TraceLevel level, std::string_view name, std::int64_t time_ns);
    void see_timer_start(const TraceRecord& record);
    void see_timer_expiry(const TraceRecord& record);
    void see_raise(const TraceRecord& record);
    void see_softirq_entry(const TraceEvent& event);
    void see_send(const TraceRecord& record);
    void add_send(const TraceRecord& record, IpiSend::Kind kind, int target);

    int cpu_;
    std::vector<int> targets_;
    std::array<std::deque<Callback>, 3> callbacks_;
    std::deque<SoftirqOrigin> origins_;
    std::deque<IpiSend> sends_;
    std::int64_t sends_whole_since_ns_ = 0;

    std::int64_t last_ns_ = 0;
    std::array<std::string_view, 3> handlers_;                   ///< Those that are running, by level.
    std::unordered_map<std::uint64_t, Arming> armed_;            ///< By timer.
    std::array<std::uint64_t, 3> expiring_{};                    ///< The running handler's latest timer, by level.
    std::map<std::int64_t, std::vector<SoftirqOrigin>> raised_;  ///< By vector.
    std::map<int, std::uint64_t> works_;                         ///< Those that have begun, by kworker.
};

}  // namespace bc635
