#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "driver/alarm/alarm.hpp"
#include "driver/alarm/schedule.hpp"
#include "engine/measure/recorder.hpp"

namespace bc635 {

/// Keeps the samples of a heartbeat that has left its rate out of the recorder. Other alarms pass straight through.
///
/// A pulse that comes late looks just like latency, but a slow heartbeat makes every sample late. So an unusually late
/// sample is held until a prompt one follows. After two late ones, the stream is asked to look at
/// the card just after the next due time: a status that is still clear then is proof. A fast heartbeat proves itself
/// by coming early. Times are the card's. For the sampler thread.
class RateGuard {
public:
    RateGuard(const Alarm& alarm, HostClock& clock) noexcept;

    /// Call it for every record. Whether it came before its time, and cannot be the echo of one that was counted.
    bool is_untimely(const std::optional<Schedule::Served>& served) noexcept;
    /// The next records may be echoes, as they may after a fresh start.
    void excuse_echoes() noexcept { excuses_ = kEchoes; }

    bool is_prompt(std::int64_t latency_ns) const noexcept {
        return latency_ns >= -lowest_bar_ns_ && latency_ns < bar_ns_;
    }
    /// Records or holds a sample of the first stage.
    void pass(const Schedule::Served& served, Moment seen, Recorder& recorder) noexcept;
    /// The same for the user stage's one sample of the last `alarms` that were passed.
    void pass_batch(std::int64_t latency_ns, std::uint64_t alarms, Moment seen, Recorder& recorder) noexcept;
    std::uint64_t held_alarms() const noexcept { return held_alarms_; }
    void release() noexcept;
    /// Gives up what is held, and returns the number of its alarms.
    std::uint64_t drop() noexcept;

    /// The status was last cleared no later than this, which may have swallowed the alarms up to then.
    void note_clearing(std::int64_t time_ns) noexcept { cleared_ns_ = time_ns; }
    /// From when a status that is clear proves that a pulse is missing. Nothing for other alarms.
    std::optional<std::int64_t> proof_time_ns(Schedule schedule) const noexcept;
    bool wants_proof() const noexcept { return held_samples_ >= kLateBeforeLooking; }

private:
    static constexpr int kEchoes = 2;
    static constexpr int kLateBeforeLooking = 2;
    /// A handler that holds the CPU keeps every look from coming in time.
    static constexpr int kMostHeldSamples = kLateBeforeLooking + 3;

    struct Held {
        Recorder* recorder = nullptr;  ///< The cache probe gives another for each alarm.
        std::size_t stage = 0;
        std::int64_t latency_ns = 0;
        std::uint64_t passed = 0;
        Moment seen;
        std::uint64_t recorded_alarms = 0;  ///< Of a batch: those that the first stage has recorded already.
    };

    /// Returns the number of its alarms.
    std::uint64_t forget_held() noexcept;

    HostClock& clock_;
    const bool heartbeat_;
    const std::int64_t period_ns_;
    const std::int64_t slack_ns_;  ///< A pulse may be this far from its due time.
    const std::int64_t lowest_bar_ns_;
    /// A sample is late from here on. It follows the machine's usual latency, so that looks, which disturb, are rare.
    std::int64_t bar_ns_;

    std::array<Held, 2 * kMostHeldSamples> held_{};
    std::size_t held_count_ = 0;
    std::uint64_t held_alarms_ = 0;
    int held_samples_ = 0;  ///< Of the first stage.
    int excuses_ = kEchoes;
    std::int64_t cleared_ns_ = 0;
};

}  // namespace bc635
