#include "driver/transport/sim_script.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kLongestHoldUp = kMinute;
constexpr std::int64_t kLongestScript = 365 * kDay;
/// All steps together then stay within the years that the card can show.
constexpr std::int64_t kLargestSimStep = 100 * kDay;

struct Halves {
    std::string_view first;
    std::optional<std::string_view> second;
};

Halves halves_around(char separator, std::string_view text) {
    const std::size_t at = text.find(separator);
    return {text.substr(0, at), at == std::string_view::npos ? std::nullopt : std::optional(text.substr(at + 1))};
}

std::uint8_t parse_command_id(std::string_view text) {
    const std::optional<std::int64_t> id = text.starts_with("0x") ? to_integer(text.substr(2), 16) : std::nullopt;
    if (!id || *id < 0 || *id > UINT8_MAX) {
        throw bad_input("{} is no ID of a command; write one from 0x00 to 0xFF", quote(text));
    }
    return static_cast<std::uint8_t>(*id);
}

}  // namespace

SimNeighbour parse_sim_neighbour(std::string_view text) {
    const auto [handler, interval] = halves_around('/', text);
    return {parse_duration(handler, kMicrosecond, kLongestHoldUp),
            interval ? parse_duration(*interval, kMicrosecond, kLongestScript) : 0};
}

SimEvent parse_sim_event(std::string_view text) {
    using enum SimEvent::Kind;
    const auto [what, when] = halves_around('@', text);
    if (!when) {
        throw bad_input("{} has no time; write WHAT@WHEN[+LENGTH], such as unlock@10s+5s or step=37s@10s", quote(text));
    }
    const auto [name, amount] = halves_around('=', what);
    const auto [start, length] = halves_around('+', *when);
    SimEvent event{parse_enum<SimEvent::Kind>(name, {"unlock", "gone", "silent", "step", "delay", "rate", "plus-one",
                                                     "late-dividers", "dead", "stuck", "unanswered", "ignored"})};
    const bool timed = event.kind == kStep || event.kind == kDelay;
    const bool names_id = event.kind == kUnanswered || event.kind == kIgnored;
    if (amount.has_value() != (timed || names_id || event.kind == kRate)) {
        throw amount ? bad_input("{0} takes no amount; for its length, write {0}@10s+5s", name)
                     : bad_input("{0} needs an amount, such as {0}={1}@10s", name,
                                 timed      ? "2s"
                                 : names_id ? "0x14"
                                            : "0.5");
    }
    if (timed) {
        event.amount_ns = event.kind == kStep ? parse_duration(*amount, -kLargestSimStep, kLargestSimStep)
                                              : parse_duration(*amount, kMicrosecond, kLongestHoldUp);
    } else if (names_id) {
        event.id = parse_command_id(*amount);
    } else if (amount) {
        event.factor = parse_number(*amount, 0.001, 1000);
    }
    event.start_ns = start == "power-on" ? SimEvent::kPowerOn : parse_duration(start, 0, kLongestScript);
    if (length) {
        event.end_ns = event.start_ns + parse_duration(*length, kMillisecond, kLongestScript);
    }
    return event;
}

SimScript::SimScript(std::string_view neighbour, const std::vector<std::string>& events)
    : neighbour_(neighbour.empty() ? SimNeighbour{} : parse_sim_neighbour(neighbour)) {
    for (const std::string& text : events) {
        cues_.push_back({parse_sim_event(text)});
    }
}

model::Behaviour SimScript::in_force(model::Behaviour behaviour) const noexcept {
    constexpr std::uint8_t kAlarmBits = 0x0E;
    for (const auto& [event, begun, ended] : cues_) {
        if (!begun || ended) {
            continue;
        }
        using enum SimEvent::Kind;
        const auto is = [kind = event.kind](SimEvent::Kind which) { return kind == which; };
        behaviour.status |= is(kUnlock) ? 1 : 0;
        behaviour.all_ones |= is(kGone);
        behaviour.interrupts_stopped |= is(kSilent);
        behaviour.heartbeat_rate_factor *= event.factor;
        behaviour.dividers_add_one |= is(kPlusOne);
        behaviour.dividers_load_at_second |= is(kLateDividers);
        behaviour.dead_sources |= is(kDead) ? kAlarmBits : 0;
        behaviour.stuck_sources |= is(kStuck) ? kAlarmBits : 0;
        if (is(kUnanswered)) {
            behaviour.unanswered_requests[event.id] = true;
        } else if (is(kIgnored)) {
            behaviour.ignored_command = event.id;
        }
    }
    return behaviour;
}

std::optional<std::int64_t> SimScript::play(model::CardModel& card, std::int64_t time_ns) noexcept {
    using enum SimEvent::Kind;
    std::optional<std::int64_t> next_ns;
    for (auto& [event, begun, ended] : cues_) {
        const std::optional<std::int64_t> due_ns = begun ? event.end_ns : event.start_ns;
        if (event.kind == kDelay || ended || !due_ns) {
            continue;
        }
        next_ns = std::min(next_ns.value_or(INT64_MAX), *due_ns);
        if (*due_ns <= time_ns) {
            (begun ? ended : begun) = true;
            card.jump(ended ? -event.amount_ns : event.amount_ns);
            unscripted_ = unscripted_.value_or(card.behaviour());
            card.set_behaviour(in_force(*unscripted_));
        }
    }
    return next_ns;
}

std::int64_t SimScript::hold_up(std::int64_t time_ns) noexcept {
    std::int64_t held_ns = 0;
    if (time_ns >= neighbour_due_ns_) {
        held_ns = neighbour_.handler_ns;
        neighbour_due_ns_ = time_ns + neighbour_.interval_ns;
    }
    for (auto& [event, begun, ended] : cues_) {
        if (event.kind == SimEvent::Kind::kDelay && time_ns >= event.start_ns &&
            (!begun || time_ns < event.end_ns.value_or(0))) {
            begun = true;
            held_ns += event.amount_ns;
        }
    }
    return held_ns;
}

}  // namespace bc635
