// The register BAR, and the logic behind it: latches, event capture and the alarms.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "driver/model/card_model.hpp"
#include "driver/model/interrupts.hpp"
#include "driver/model/mailbox.hpp"
#include "driver/model/timekeeper.hpp"

namespace bc635::model {

class Registers {
public:
    Registers(const Options& options, const Settings& settings, const Timekeeper& time, Interrupts& interrupts,
              Mailbox& mailbox)
        : board_(options.hardware.board),
          behaviour_(options.behaviour),
          settings_(settings),
          time_(time),
          interrupts_(interrupts),
          mailbox_(mailbox) {}

    std::uint32_t read(std::uint32_t offset);
    void write(std::uint32_t offset, std::uint32_t value);
    void inject_event(Edge edge, EventInput input);
    void reset() { state_ = {}; }

    /// Raises the alarms and makes the captures of a stretch of card time in which nothing else changed.
    void pass_time(std::int64_t after_ns, std::int64_t until_ns);

    /// The card time at which an alarm next raises the line.
    [[nodiscard]] std::optional<std::int64_t> next_alarm_ns() const;

private:
    struct Capture {
        TimeWords words;
        bool locked_out = false;
    };

    struct State {
        std::uint32_t control = 0;
        TimeWords time;
        TimeWords strobe;
        std::optional<std::int64_t> strobe_set_reference_ns;
        std::array<Capture, 3> events;
        bool event_pin_high = false;
    };

    Board board_;
    const Behaviour& behaviour_;
    const Settings& settings_;
    const Timekeeper& time_;
    Interrupts& interrupts_;
    Mailbox& mailbox_;
    State state_;

    [[nodiscard]] bool control(std::uint32_t bit) const { return (state_.control & bit) != 0; }
    [[nodiscard]] bool exists(std::uint32_t offset) const;
    [[nodiscard]] std::uint32_t read_minor(const TimeWords& words) const;
    [[nodiscard]] std::uint32_t read_intstat() const;
    void touch(std::uint32_t offset);
    void write_control(std::uint32_t value);
    void write_strobe(std::uint32_t& word, std::uint32_t value);
    void capture(std::size_t input, std::int64_t time_ns);

    /// When the source reaches INTSTAT, and the time from which that holds.
    [[nodiscard]] std::optional<Recurrence> alarm(Source source) const;
    [[nodiscard]] std::int64_t alarm_start_ns(Source source, std::int64_t after_ns) const;
};

}  // namespace bc635::model
