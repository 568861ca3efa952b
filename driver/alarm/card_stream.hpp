#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "driver/alarm/alarm.hpp"
#include "driver/alarm/rate_doubt.hpp"
#include "driver/alarm/rate_guard.hpp"
#include "driver/alarm/schedule.hpp"
#include "driver/card/time_reader.hpp"
#include "engine/measure/source.hpp"

namespace bc635 {

enum class CardState : std::uint8_t {
    kMeasuring,
    kSilent,     ///< Its clock runs, but its alarms do not arrive.
    kGone,       ///< It reads as all ones, or shows no valid time.
    kWrongRate,  ///< Its heartbeat does not pulse at its due times.
    kStuck,      ///< The alarm's status will not clear, and its interrupt is masked.
};

/// "card_gone" and so on, as a status and as the event of entering it.
const char* state_name(CardState state) noexcept;

enum class Silence : std::uint8_t { kUnexplained, kNotRaised, kNotDelivered };

/// What the sampler thread tells the others about the card.
struct CardHealth {
    PublishedReading reading;  ///< Renewed at every alarm, and at least every 1.25 s while the card is there.
    std::atomic<CardState> state{CardState::kMeasuring};
    std::atomic<std::uint64_t> faults{0};  ///< How often it has left kMeasuring.
    std::atomic<std::uint64_t> steps{0};   ///< How often its time has jumped.
    std::atomic<bool> lost_lock{false};    ///< Whether any reading was not locked.
    std::atomic<bool> alarmed{false};      ///< Whether any alarm has arrived.
    std::atomic<bool> was_absent{false};   ///< Whether it was ever gone or silent.
    std::atomic<bool> was_stuck{false};
    std::atomic<Silence> silence{Silence::kUnexplained};  ///< Of the last silence.
    std::atomic<bool> waited_out{false};                  ///< The first alarm has had long enough, or the run is over.
    std::atomic<bool> had_wrong_rate{false};
    // As of last entering kWrongRate.
    std::atomic<std::int64_t> wrong_period_ns{0};  ///< 0 if it could not be told from the right one.
    std::atomic<std::int64_t> early_ns{0};         ///< How early a pulse came, if one did.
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
    void serve_record(const AlarmRecord& record, std::int64_t seen_raw_ns, Batch& batch, Recorder& recorder) noexcept;
    std::optional<Schedule::Served> serve(std::int64_t time_ns) noexcept;
    void look_at_card(Recorder& recorder) noexcept;
    void doubt_rate() noexcept;
    void serve_in_doubt(const std::optional<Schedule::Served>& served, Recorder& recorder) noexcept;
    void name_fault(const std::optional<RateDoubt::WrongRate>& wrong, Recorder& recorder) noexcept;
    void mask_stuck_status(Recorder& recorder) noexcept;
    void note_clearing() noexcept;
    void settle_accounts(Recorder& recorder) noexcept;
    bool accept(const std::optional<Reading>& reading, bool alarmed, Recorder& recorder) noexcept;
    void remember(const Reading& reading, Recorder& recorder) noexcept;
    void resume(Recorder& recorder) noexcept;
    bool wants_arming() const noexcept;
    void arm_strobe(Recorder& recorder) noexcept;
    void enter(CardState state, Recorder& recorder) noexcept;
    void expect_next(bool none_came, Recorder& recorder) noexcept;
    std::int64_t due_raw_ns() const noexcept;
    std::int64_t look_raw_ns() const noexcept;
    std::int64_t deadline_raw_ns() noexcept;

    Card& card_;
    Transport& transport_;
    HostClock& clock_;
    CardHealth& health_;
    TimeReader reader_;
    Schedule schedule_;
    RateGuard guard_;
    const std::uint32_t source_;
    const bool strobe_;
    const std::int64_t offset_ns_;  ///< From an alarm's programmed time to its due time.

    Recorder* recorder_ = nullptr;
    std::int64_t started_raw_ns_ = 0;
    Reading last_;
    std::optional<RateDoubt> doubt_;
    /// Alarms lost to a doubt that has no verdict yet. Counted at once, they could end a run without one.
    std::uint64_t unexplained_losses_ = 0;
    CardState state_ = CardState::kMeasuring;
    bool overdue_ = false;  ///< The last wait ended with the alarm long past its time.
    bool looked_ = false;   ///< Since the status was last cleared, a look has shown whether the pulse came.
    bool armed_ = false;    ///< The strobe is set for the next due time.
};

}  // namespace bc635
