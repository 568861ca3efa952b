#include "daemon/store/live_run.hpp"

#include <utility>

#include "daemon/store/run_facts.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {
namespace {

constexpr std::string_view kResetReason = "it was reset";

/// A card that is away has no slot and no IRQ, which is not the same as having others.
void keep_known_place(const Result& earlier, Result& part) {
    Value place = earlier.conditions;
    clear_counters(place);
    for (const char* key : {"slot", "irq"}) {
        if (part.source == earlier.source && part.conditions[key].is_null() && !place[key].is_null()) {
            part.conditions.set(key, place[key]);
        }
    }
}

}  // namespace

Result emptied(const Result& run) {
    Result empty{.kind = run.kind, .label = run.label, .source = run.source, .simulated = run.simulated};
    empty.duration_ns = 0;
    empty.conditions = run.conditions;
    clear_counters(empty.conditions);
    if (!run.figures[kDeadlineMisses].is_null()) {
        empty.figures.set(kDeadlineMisses, 0);
    }
    for (const Series& series : run.series) {
        empty.series.push_back({.name = series.name, .stage = series.stage, .cpu = series.cpu});
    }
    return empty;
}

LiveRun::LiveRun(std::optional<Checkpoint> restored, std::int64_t settle_ns)
    : settle_ns_(settle_ns), resuming_(restored.has_value()) {
    if (restored) {
        state_ = std::move(*restored);
    }
}

void LiveRun::add(Result part) {
    const bool resuming = std::exchange(resuming_, false);
    keep_known_place(state_.unsettled ? *state_.unsettled : state_.run, part);
    if (const auto changes = changed_conditions(state_.run, part); !changes.empty()) {
        settle();
        replace_run(std::move(part), join(changes, "; "));
        return;
    }
    if (resuming) {
        part.events.insert(part.events.begin(), {part.started_unix_ns.value_or(0), "daemon_restart"});
    }
    if (changed_sharers(state_.run, part).empty()) {
        dismiss_unsettled();
        state_.run.merge(part);
        state_.run.label = part.label.empty() ? state_.run.label : part.label;
        return;
    }
    if (state_.unsettled) {
        state_.unsettled->merge(part);
    } else {
        state_.unsettled = std::move(part);
    }
    if (state_.unsettled->duration_ns >= settle_ns_ && ended_.size() < kMostEndedRuns) {
        settle();
    }
}

bool LiveRun::reset() {
    settle();
    const bool kept = has_alarms(state_.run);
    replace_run(emptied(state_.run), std::string(kResetReason));
    return kept;
}

bool LiveRun::undo_reset() {
    if (ended_.empty() || ended_.back().reason != kResetReason) {
        return false;
    }
    Result whole = *ended_.back().result;
    if (!changed_conditions(whole, state_.run).empty() || !changed_sharers(whole, state_.run).empty()) {
        return false;
    }
    whole.merge(state_.run);
    state_.run = std::move(whole);
    ended_.pop_back();
    return true;
}

void LiveRun::replace_run(Result next, std::string reason) {
    Result old = std::exchange(state_.run, std::move(next));
    if (has_alarms(old)) {
        ended_.push_back({std::make_shared<const Result>(std::move(old)), std::move(reason)});
    }
}

/// The change of sharers counts as lasting: its samples start the next run.
void LiveRun::settle() {
    if (auto next = std::exchange(state_.unsettled, std::nullopt)) {
        std::string reason = changed_sharers(state_.run, *next);
        replace_run(std::move(*next), std::move(reason));
    }
}

/// The change has passed: its samples stay in the run, with an event that says when and for how long.
void LiveRun::dismiss_unsettled() {
    if (auto passed = std::exchange(state_.unsettled, std::nullopt)) {
        passed->events.insert(passed->events.begin(),
                              {passed->started_unix_ns.value_or(0), "other_irq_sharers", passed->duration_ns});
        state_.run.merge(*passed);
    }
}

}  // namespace bc635::daemon
