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
    SimEvent event{parse_enum<SimEvent::Kind>(name, {"unlock", "gone", "silent", "step", "delay"})};
    if (amount.has_value() != (event.kind == kStep || event.kind == kDelay)) {
        throw amount ? bad_input("{0} takes no amount; for its length, write {0}@10s+5s", name)
                     : bad_input("{0} needs an amount, such as {0}=2s@10s", name);
    }
    if (amount) {
        event.amount_ns = event.kind == kStep ? parse_duration(*amount, -kLargestSimStep, kLargestSimStep)
                                              : parse_duration(*amount, kMicrosecond, kLongestHoldUp);
    }
    event.start_ns = parse_duration(start, 0, kLongestScript);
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

bool SimScript::in_force(SimEvent::Kind kind) const noexcept {
    return std::ranges::any_of(cues_,
                               [&](const Cue& cue) { return cue.event.kind == kind && cue.begun && !cue.ended; });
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
            model::Behaviour behaviour = card.behaviour();
            behaviour.status = in_force(kUnlock) ? 1 : 0;
            behaviour.all_ones = in_force(kGone);
            behaviour.interrupts_stopped = in_force(kSilent);
            card.set_behaviour(behaviour);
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
