#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

namespace bc635::daemon {

/// What a restart needs.
struct Checkpoint {
    Result run;
    /// The samples since the IRQ's sharers changed. They wait here until it is known whether the change lasts.
    std::optional<Result> unsettled;
    Value bookmark;  ///< As its PartSource gave it.
};

/// A run that has ended and is not yet on disk.
struct EndedRun {
    std::shared_ptr<const Result> result;
    std::string reason;
};

/// The same run with nothing in it. The next part gives it a start, and the warnings that still hold.
Result emptied(const Result& run);

/// Decides which run each sample belongs to. It does no I/O, and takes its time from the durations of the parts.
class LiveRun {
public:
    /// Beyond this many, as on a full disk, changes of sharers start no more runs.
    static constexpr std::size_t kMostEndedRuns = 16;

    LiveRun(std::optional<Checkpoint> restored, std::int64_t settle_ns);

    void add(Result part);
    void set_settle(std::int64_t settle_ns) noexcept { settle_ns_ = settle_ns; }

    /// Ends the run and starts an empty one. Returns whether it had anything to keep, which is the last ended run.
    bool reset();
    /// Takes back a reset whose run is still the last ended one. False if the conditions have changed since.
    bool undo_reset();

    const Checkpoint& state() const noexcept { return state_; }
    /// Oldest first.
    const std::deque<EndedRun>& ended() const noexcept { return ended_; }
    void forget_oldest_ended() { ended_.pop_front(); }

private:
    void replace_run(Result next, std::string reason);
    void settle();
    void dismiss_unsettled();

    std::int64_t settle_ns_;
    Checkpoint state_;
    bool resuming_;
    std::deque<EndedRun> ended_;
};

}  // namespace bc635::daemon
