// How the simulated card is asked to misbehave: --sim-neighbour and --sim-event.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/model/card_model.hpp"

namespace bc635 {

/// Another device on the line, whose handler runs before the card's.
struct SimNeighbour {
    std::int64_t handler_ns = 0;
    std::int64_t interval_ns = 0;  ///< It has work at most this often.
};

struct SimEvent {
    enum class Kind : std::uint8_t {
        kUnlock,
        kGone,
        kSilent,
        kStep,
        kDelay,
        kRate,
        kPlusOne,
        kLateDividers,
        kDead,
        kStuck,
        kUnanswered,
        kIgnored
    };
    /// The start of an event that is in force from before the card is opened.
    static constexpr std::int64_t kPowerOn = -1;

    Kind kind = Kind::kUnlock;
    std::int64_t amount_ns = 0;  ///< Of a step or a delay.
    std::int64_t start_ns = 0;
    std::optional<std::int64_t> end_ns;
    double factor = 1;    ///< Of a rate.
    std::uint8_t id = 0;  ///< Of a request or a command.
};

inline constexpr std::size_t kMostSimEvents = 100;

/// "HANDLER[/INTERVAL]" and "WHAT@WHEN[+LENGTH]". Each throws Error.
SimNeighbour parse_sim_neighbour(std::string_view text);
SimEvent parse_sim_event(std::string_view text);

/// Plays them on a model. Times count from the script's start. Only the constructor allocates.
class SimScript {
public:
    SimScript() = default;
    /// An empty text is no neighbour. Throws Error.
    SimScript(std::string_view neighbour, const std::vector<std::string>& events);

    /// Brings the model up to this time, and returns when it next changes.
    std::optional<std::int64_t> play(model::CardModel& card, std::int64_t time_ns) noexcept;
    /// For how long an interrupt that comes now is held up.
    std::int64_t hold_up(std::int64_t time_ns) noexcept;

private:
    struct Cue {
        SimEvent event;
        bool begun = false;
        bool ended = false;
    };

    model::Behaviour in_force(model::Behaviour behaviour) const noexcept;

    std::optional<model::Behaviour> unscripted_;
    SimNeighbour neighbour_;
    std::int64_t neighbour_due_ns_ = 0;
    std::vector<Cue> cues_;
};

}  // namespace bc635
