// What time the card thinks it is, what it shows, and the steps that lie ahead.
#pragma once

#include <cstdint>
#include <optional>

#include "driver/model/calendar.hpp"
#include "driver/model/options.hpp"

namespace bc635::model {

inline constexpr std::uint8_t kModeTimeCode = 0;
inline constexpr std::uint8_t kModeFreeRunning = 1;
inline constexpr std::uint8_t kModeRtc = 3;
inline constexpr std::uint8_t kModeGps = 6;

/// The time, event and strobe registers.
struct TimeWords {
    std::uint32_t minor_word = 0;
    std::uint32_t major_word = 0;
};

/// An oscillator that drifts but never steps, and the card's time, which is the oscillator's plus every step so far.
class CardClock {
public:
    explicit CardClock(std::int64_t reference_ns) : anchor_reference_ns_(reference_ns), anchor_ns_(reference_ns) {}

    [[nodiscard]] std::int64_t time_at(std::int64_t reference_ns) const;

    /// The first reference time at which the card's time is at least this.
    [[nodiscard]] std::int64_t reference_at(std::int64_t time_ns) const;

    /// The sum of all steps: the card's time less the oscillator's.
    [[nodiscard]] std::int64_t stepped_ns() const { return stepped_ns_; }

    void set_drift(std::int64_t reference_ns, double ppm);
    void step(std::int64_t step_ns);

private:
    static constexpr std::int64_t kNominalRate = 1'000'000'000'000;

    std::int64_t anchor_reference_ns_;
    std::int64_t anchor_ns_;
    std::int64_t rate_ = kNominalRate;
    std::int64_t stepped_ns_ = 0;
};

/// Times are the card's own UTC, unless they are named reference times.
class Timekeeper {
public:
    Timekeeper(std::int64_t reference_ns, Settings& settings, const Behaviour& behaviour);

    [[nodiscard]] const CardClock& clock() const { return clock_; }
    [[nodiscard]] std::int64_t reference_ns() const { return reference_ns_; }
    [[nodiscard]] std::int64_t now_ns() const { return clock_.time_at(reference_ns_); }
    [[nodiscard]] std::int64_t shift_ns() const;
    [[nodiscard]] int shown_year() const { return year_of(now_ns() + shift_ns()); }
    [[nodiscard]] TimeWords words_at(std::int64_t time_ns) const;

    /// The given edges of the periodic output; nothing while its pin is off or given to the DDS.
    [[nodiscard]] std::optional<Recurrence> heartbeat(Edge edge) const;

    /// The reference time of the second that a time setting or a leap renumbers next, or that loads the dividers.
    [[nodiscard]] std::optional<std::int64_t> next_step_reference_ns() const;
    /// Call just before that second starts, so that the strobe sees only its new number.
    void take_step();

    void move_to(std::int64_t reference_ns);
    void jump(std::int64_t step_ns);
    void apply_drift() { clock_.set_drift(reference_ns_, behaviour_.drift_ppm); }

    /// Renumbers the current second, with effect from the next one.
    void set_second(std::int64_t second_ns);
    /// Keeps the day of the year and the time of day.
    void set_year(int year);
    /// Puts the dividers of the settings in force at once.
    void restart_heartbeat();
    /// The same, when this card does so after command 0x14.
    void load_dividers();
    void lose_lock() { relocked_reference_ns_ = reference_ns_ + behaviour_.relock_ns; }
    void restart();

private:
    struct TimeSetting {
        std::int64_t due_ns;
        std::int64_t value_ns;
    };

    struct Dividers {
        bool synchronised = false;
        std::int64_t n1 = 0;
        std::int64_t n2 = 0;
    };

    Settings& settings_;
    const Behaviour& behaviour_;
    CardClock clock_;
    std::int64_t reference_ns_;
    std::optional<std::int64_t> relocked_reference_ns_;
    std::int64_t heartbeat_origin_ns_ = 0;  ///< on the oscillator, which steps do not move
    Dividers dividers_;                     ///< in force
    std::optional<std::int64_t> dividers_due_ns_;
    std::optional<TimeSetting> time_setting_;

    [[nodiscard]] std::uint8_t status_at(std::int64_t time_ns) const;
    [[nodiscard]] std::optional<std::int64_t> leap_due_ns() const;
    void carry_pending(std::int64_t before_ns);
};

}  // namespace bc635::model
