#pragma once

#include <bc635/result.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/measure/late_samples.hpp"
#include "engine/measure/tally.hpp"
#include "engine/measure/thread_plan.hpp"

namespace bc635 {

/// Why an alarm gave no sample and has no known latency.
enum class Loss {
    kUnarmed,  ///< A strobe or a timer was armed too late to fire.
    kOverrun,  ///< Its record was lost from the kernel's ring.
    kFault,    ///< The card was gone or silent.
};

/// What an earlier stage saw of an alarm.
struct Sighting {
    std::optional<std::int64_t> latency_ns;
    bool record_lost = false;  ///< If it has no latency: it may have seen the alarm even so.
};

/// Carries one sampler thread's accounts to one reader. The writer never waits, allocates or makes a system call,
/// except to stop the trace when it trips a Tripwire.
///
/// There are two sets of accounts. The writer fills one; the reader switches it to the other, waits until any write in
/// progress has ended, and then has the first to itself.
class Recorder {
public:
    static constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();
    /// An alarm that has waited this long for its sampler is overdue. Any less could be an error in its due time.
    static constexpr std::int64_t kOverdueNs = 50 * kMillisecond;

    /// What was recorded since the last `collect`. There is a series for each stage, without its name or CPU.
    struct Collected {
        std::vector<Series> stages;
        std::vector<Event> events;
    };

    /// Each stage accounts for at most `alarm_limit` alarms, and ignores later ones.
    Recorder(std::size_t stages, std::int64_t period_ns, std::uint64_t alarm_limit = kNoLimit,
             SampleTap* tap = nullptr);

    /// The stage saw the oldest unserved alarm `latency_ns` after it was due, and so passed over the `passed` alarms
    /// after it. Those count as missed, each one period less late than the one before. `seen` dates a spike.
    /// `earlier` accounts for the same alarms in the stages before, in the same write and without spikes of their own.
    /// Those that fell due after such a stage had seen the first have no such stage, and count nowhere in it.
    /// `held_ns` is how long ago the sample was taken, if it has been held back.
    void sample(std::size_t stage, std::int64_t latency_ns, std::uint64_t passed = 0, Moment seen = {},
                std::span<const Sighting> earlier = {}, std::int64_t held_ns = 0) noexcept;
    /// Such a sample has been taken, and is held back.
    void note_held(std::int64_t latency_ns, std::uint64_t passed, Moment seen) noexcept {
        next_due_ = due_after(latency_ns, passed, seen);
    }
    /// The thread has seen no alarm since one that is now this late. Earlier stages cannot tell what they saw.
    void stall(std::int64_t late_ns, Moment now) noexcept;
    /// When the oldest unserved alarm is due. The last stage's samples and all losses move it on by themselves.
    void expect(Moment due) noexcept;
    /// Alarms of unknown latency, which every stage missed.
    void lose(Loss why, std::uint64_t alarms) noexcept;
    /// A wake-up without an alarm.
    void spurious() noexcept;
    /// `kind` must be a string literal, such as "card_step". The first 16 between two collections are kept.
    void event(const char* kind, std::optional<std::int64_t> amount_ns = std::nullopt) noexcept;

    /// Whether every stage has reached the alarm limit, or the tap has had enough. For the writer.
    bool full() const noexcept;
    /// Whether a tripwire has ended the run. For the writer.
    bool tripped() const noexcept {
        const LateSamples* late = writers_late_.load(std::memory_order_acquire);
        return late != nullptr && late->tripped();
    }
    /// When the next alarm is due, if there has been a sample since the last call. For the writer.
    std::optional<Moment> take_next_due() noexcept { return std::exchange(next_due_, std::nullopt); }

    /// When the oldest unserved alarm is due. For the writer.
    const std::optional<Moment>& awaited_due() const noexcept { return awaited_due_; }

    /// From now on, samples above the threshold are also put here. For the reader; each call gives the same one.
    LateSamples& keep_late_samples(std::int64_t threshold_ns);

    /// For the reader. No alarm is awaited after `stopped_ns`, on the monotonic clock.
    Collected collect(std::int64_t stopped_ns = kUnbounded);
    /// How late the oldest unserved alarm was at the last `collect`; 0 unless it was overdue.
    std::int64_t overdue_ns() const noexcept { return overdue_ns_; }
    /// What the writer would have recorded, had it come back just then. When it does, it records all of that itself.
    std::vector<Series> overdue() const;
    /// What the writer touches, to be locked into memory.
    std::vector<std::span<const std::byte>> memory() const;

private:
    struct PendingEvent {
        std::int64_t unix_ns;
        const char* kind;
        std::optional<std::int64_t> amount_ns;
    };

    struct Awaited {
        std::optional<Moment> due;
        std::uint64_t alarms_left = kNoLimit;
    };

    struct Accounts {
        std::vector<Tally> stages;
        std::optional<Awaited> awaited;  ///< As of the last write, so that it agrees with the tallies.
        std::array<PendingEvent, 16> events{};
        std::size_t event_count = 0;
    };

    class Writing;

    Moment due_after(std::int64_t latency_ns, std::uint64_t passed, Moment seen) const noexcept {
        return {seen.clock, seen.ns - latency_ns + static_cast<std::int64_t>(passed + 1) * period_ns_};
    }
    std::uint64_t admit(std::size_t stage, std::uint64_t alarms) noexcept;
    void add_sighting(Tally& tally, const Sighting& sighting, std::uint64_t alarms) const noexcept;
    bool write_has_ended(std::uint64_t write, std::int64_t deadline_ns) const;
    /// Empties the accounts that are not active.
    void drain(Collected& into);

    std::int64_t period_ns_;
    std::vector<std::uint64_t> alarms_left_;
    SampleTap* tap_;
    std::optional<Moment> next_due_;
    std::optional<Moment> awaited_due_;
    std::array<Accounts, 2> accounts_;
    std::unique_ptr<LateSamples> late_;
    std::atomic<LateSamples*> writers_late_{nullptr};
    std::atomic<std::size_t> active_{0};
    std::atomic<std::uint64_t> writes_{0};  ///< Odd during a write.

    // The reader's own.
    Awaited awaited_;
    std::int64_t overdue_ns_ = 0;
    std::optional<std::uint64_t> unfinished_write_;  ///< It keeps the reader out of the accounts that are not active.
};

}  // namespace bc635
