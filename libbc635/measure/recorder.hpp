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

#include "libbc635/measure/late_samples.hpp"
#include "libbc635/measure/tally.hpp"

namespace bc635 {

/// Why an alarm gave no sample and has no known latency.
enum class Loss {
    kUnarmed,  ///< A strobe was armed too late to fire.
    kOverrun,  ///< Its record was lost from the kernel's ring.
    kFault,    ///< The card was gone or silent.
};

/// Carries one sampler thread's accounts to one reader. The writer never waits, allocates or makes a system call.
///
/// There are two sets of accounts. The writer fills one; the reader switches it to the other, waits until any write in
/// progress has ended, and then has the first to itself.
class Recorder {
public:
    static constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

    /// What was recorded since the last `collect`. There is a series for each stage, without its name or CPU.
    struct Collected {
        std::vector<Series> stages;
        std::vector<Event> events;
    };

    /// Each stage accounts for at most `alarm_limit` alarms, and ignores later ones.
    Recorder(std::size_t stages, std::int64_t period_ns, std::uint64_t alarm_limit = kNoLimit);

    /// The stage saw the oldest unserved alarm `latency_ns` after it was due, and so passed over the `passed` alarms
    /// after it. Those count as missed, each one period less late than the one before. `seen` dates a spike.
    void sample(std::size_t stage, std::int64_t latency_ns, std::uint64_t passed = 0, Moment seen = {}) noexcept;
    /// Alarms of unknown latency, which every stage missed.
    void lose(Loss why, std::uint64_t alarms) noexcept;
    /// A wake-up without an alarm.
    void spurious() noexcept;
    /// `kind` must be a string literal, such as "card_step". The first 16 between two collections are kept.
    void event(const char* kind, std::optional<std::int64_t> amount_ns = std::nullopt) noexcept;

    /// Whether every stage has reached the alarm limit. For the writer.
    bool full() const noexcept;
    /// When the next alarm is due, if there has been a sample since the last call. For the writer.
    std::optional<Moment> take_next_due() noexcept { return std::exchange(next_due_, std::nullopt); }

    /// From now on, samples above the threshold are also put here. For the reader; each call gives the same one.
    LateSamples& keep_late_samples(std::int64_t threshold_ns);

    /// For the reader.
    Collected collect();
    /// What the writer touches, to be locked into memory.
    std::vector<std::span<const std::byte>> memory() const;

private:
    struct PendingEvent {
        std::int64_t unix_ns;
        const char* kind;
        std::optional<std::int64_t> amount_ns;
    };

    struct Accounts {
        std::vector<Tally> stages;
        std::array<PendingEvent, 16> events{};
        std::size_t event_count = 0;
    };

    class Writing;

    std::uint64_t admit(std::size_t stage, std::uint64_t alarms) noexcept;

    std::int64_t period_ns_;
    std::vector<std::uint64_t> alarms_left_;
    std::optional<Moment> next_due_;
    std::array<Accounts, 2> accounts_;
    std::unique_ptr<LateSamples> late_;
    std::atomic<LateSamples*> writers_late_{nullptr};
    std::atomic<std::size_t> active_{0};
    std::atomic<std::uint64_t> writes_{0};  ///< Odd during a write.
};

}  // namespace bc635
