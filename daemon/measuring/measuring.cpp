#include "daemon/measuring/measuring.hpp"

#include <algorithm>

#include "daemon/service/names.hpp"
#include "engine/sources/registry.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::daemon {

bool needs_new_session(const MeasureOptions& running, MeasureOptions wanted) {
    wanted.label = running.label;
    wanted.spike_ns = running.spike_ns;
    wanted.strict = running.strict;
    return wanted != running;
}

void Measuring::check(const MeasureOptions& options) {
    const SourceType& type = choose_source(options);
    type.check(options);
    type.check_machine(options);
    // Once let go, such a card could not be had again with the old settings either.
    if (const std::string device = running() ? source().info().device : "";
        !device.empty() && state() == "card_gone" && device == type.find_device(options)) {
        throw environment_error("the card at {} does not answer; reload when it is back", device);
    }
    require_usable_cpus(options.cpus);
}

void Measuring::pause() {
    if (resumed_) {
        source_user_.let_go();
        pause_ = {now_ns(CLOCK_REALTIME), "reload_pause"};
        paused_ns_ = now_ns(CLOCK_MONOTONIC);
        stop();
    }
    resumed_ = false;
    session_.reset();
}

void Measuring::run(const MeasureOptions& options, bool may_fail) {
    try {
        if (!running()) {
            options_ = options;
            session_ = std::make_unique<Session>(open_source(options), options);
            session_->leave_upkeep_to_caller();  // A SourceKeeper does it, off the event loop.
            if (pause_) {
                pause_->amount_ns = now_ns(CLOCK_MONOTONIC) - paused_ns_;
            }
        } else if (options != options_) {
            collect_to_end_run();
            session_->adjust(options);
            options_ = options;
            collect();
        }
    } catch (const Error& error) {
        if (!may_fail) {
            throw Error(error.kind(), about(name(), error.what()));
        }
        failure_ = fmt::format("it could not start, and a reload will try again: {}", error.what());
        std::ranges::replace(failure_, '\n', ' ');
        note(LogLevel::kError, failure_);
    }
}

void Measuring::resume() {
    if (!running() || std::exchange(resumed_, true)) {
        return;
    }
    stall_watches_.assign(cpus().size(), StallWatch(source().info().period_ns, now_ns(CLOCK_MONOTONIC)));
    note(LogLevel::kInfo, headline());
    source_user_.take_up(source());
    if (const std::optional<Event> pause = std::exchange(pause_, std::nullopt)) {
        events_.push_back(*pause);
        collect();
    }
}

std::vector<std::pair<int, pid_t>> Measuring::samplers() const {
    std::vector<std::pair<int, pid_t>> all;
    for (std::size_t index = 0; running() && index < cpus().size(); ++index) {
        all.emplace_back(cpus()[index], session_->samplers()[index]->thread().id());
    }
    return all;
}

void Measuring::take_part(bool ends_run) {
    if (!resumed_) {
        return;
    }
    look_for_stalls();
    Result part = session_->collect(ends_run);
    overdue_ = session_->overdue();
    hand_out(std::move(part));
}

void Measuring::hand_out(Result part) {
    std::ranges::move(std::exchange(events_, {}), std::back_inserter(part.events));
    for (const std::string& warning : part.warnings) {
        if (std::ranges::find(warnings_, warning) == warnings_.end()) {
            note(LogLevel::kWarning, warning);
        }
    }
    warnings_ = part.warnings;
    tell_listeners(part);
}

void Measuring::look_for_stalls() {
    const bool was_stalled = stalled();
    stalled_cpus_.clear();
    for (std::size_t index = 0; index < stall_watches_.size(); ++index) {
        stall_watches_[index].look(session_->samplers()[index]->rounds(), now_ns(CLOCK_MONOTONIC));
        if (stall_watches_[index].stalled()) {
            stalled_cpus_.push_back(cpus()[index]);
        }
    }
    if (stalled() && !was_stalled) {
        // If the process is killed for it, this is all that the result will hold of its worst latency.
        events_.push_back({now_ns(CLOCK_REALTIME), "sampler_stalled"});
        note(LogLevel::kError, stall_warning());
    } else if (was_stalled && !stalled()) {
        note(LogLevel::kInfo, "the samplers run again");
    }
}

std::string Measuring::stall_warning() const {
    return fmt::format("the sampler on CPU {} is more than {} overdue; look for a task of higher priority there",
                       format_cpu_list(stalled_cpus_), format_duration(StallWatch::kGraceNs));
}

std::string Measuring::state() {
    const Value state = source().status()["state"];
    return stalled() ? "stalled" : state.is_string() ? state.as_string() : "measuring";
}

std::string Measuring::headline() {
    if (!running()) {
        return "failed";
    }
    const SourceInfo& info = source().info();
    return fmt::format("{} on {}{}, every {}, on CPU {}", state(), info.name, info.simulated ? " (simulated)" : "",
                       format_duration(info.period_ns), format_cpu_list(cpus()));
}

void Measuring::add_status(Value& status) {
    if (!running()) {
        add_warning(status.set("source", options_.source).set("state", "failed"), failure_);
        return;
    }
    const SourceInfo& info = source().info();
    status.set("source", info.name)
        .set("simulated", info.simulated)
        .set("state", "measuring")
        .set("period_ns", info.period_ns)
        .set("cpus", Value::Array(cpus().begin(), cpus().end()))
        .set("denied", session_->denied())
        .update(source().status());
    if (stalled()) {
        add_warning(status.set("state", "stalled"), stall_warning());
    }
    for (const std::string& warning : warnings_) {
        add_warning(status, warning);
    }
}

void Measuring::stop() {
    if (running()) {
        collect();
        session_->stop();
        stall_watches_.clear();
        look_for_stalls();
        Result last = session_->collect();
        last.merge(session_->overdue());
        // Stopping has freed a starved sampler, which cut its stall short.
        last.merge({.warnings = std::exchange(overdue_, {}).warnings});
        hand_out(std::move(last));
    }
}

}  // namespace bc635::daemon
