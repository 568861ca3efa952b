#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "driver/alarm/alarm.hpp"
#include "driver/alarm/schedule.hpp"
#include "driver/card/time_reader.hpp"
#include "engine/measure/source.hpp"

namespace bc635 {

enum class CardState : std::uint8_t {
    kMeasuring,
    kSilent,  ///< Its clock runs, but its alarms do not arrive.
    kGone,    ///< It reads as all ones, or shows no valid time.
};

/// What the sampler thread tells the others about the card.
struct CardHealth {
    PublishedReading reading;  ///< Renewed at every alarm, and at least every 1.25 s while the card is there.
    std::atomic<CardState> state{CardState::kMeasuring};
    std::atomic<std::uint64_t> faults{0};  ///< How often the card has gone or fallen silent.
    std::atomic<std::uint64_t> steps{0};   ///< How often its time has jumped.
    std::atomic<bool> lost_lock{false};    ///< Whether any reading was not locked.
};

/// Serves a card's alarms in the sampler thread, and accounts for each one whatever the card does.
class CardStream final : public AlarmStream {
public:
    /// `health` must already hold a reading.
    CardStream(Card& card, const Alarm& alarm, CardHealth& health) noexcept;

    void start(Recorder& recorder) noexcept override;
    void serve_next(Recorder& recorder) noexcept override;
    void stop() noexcept override;

private:
    /// The alarms of one wake-up, as the user stage saw them after the kernel had.
    struct Batch {
        std::int64_t first_latency_ns = 0;
        std::uint64_t alarms = 0;
    };

    std::optional<Reading> read_between_alarms() noexcept;
    void serve_records(const Arrival& arrival, Recorder& recorder) noexcept;
    std::optional<Schedule::Served> serve(std::int64_t time_ns) noexcept;
    void look_at_card(Recorder& recorder) noexcept;
    bool accept(const std::optional<Reading>& reading, bool alarmed, Recorder& recorder) noexcept;
    void remember(const Reading& reading, Recorder& recorder) noexcept;
    void resume(Recorder& recorder) noexcept;
    void arm_strobe(Recorder& recorder) noexcept;
    void enter(CardState state, Recorder& recorder) noexcept;
    void expect_next(bool none_came, Recorder& recorder) noexcept;
    std::int64_t due_raw_ns() const noexcept;
    std::int64_t deadline_raw_ns() noexcept;

    Card& card_;
    Transport& transport_;
    HostClock& clock_;
    CardHealth& health_;
    TimeReader reader_;
    Schedule schedule_;
    const std::uint32_t source_;
    const bool strobe_;
    const std::int64_t offset_ns_;  ///< From an alarm's programmed time to its due time.

    Reading last_;
    CardState state_ = CardState::kMeasuring;
    bool overdue_ = false;  ///< The last wait ended with the alarm long past its time.
    bool armed_ = false;    ///< The strobe is set for the next due time.
};

}  // namespace bc635
