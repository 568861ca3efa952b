#include "daemon/measuring/measuring.hpp"

#include <algorithm>

#include "daemon/log/log.hpp"
#include "engine/sources/registry.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

bool needs_new_session(const MeasureOptions& running, MeasureOptions wanted) {
    wanted.label = running.label;
    wanted.spike_ns = running.spike_ns;
    wanted.strict = running.strict;
    return wanted != running;
}

}  // namespace

Measuring::Measuring(const Facilities& facilities, const MeasureOptions& options)
    : router_(facilities.router), allowed_cpus_(read_cpu_sets().allowed), collection_(facilities.loop) {
    start(options);
    // Just over a second, since the session reads the conditions afresh only when a whole one has passed.
    collection_.every(kSecond + 20 * kMillisecond, [this] { collect(); });
    router_.before_queries([this] { collect(); });
}

void Measuring::start(const MeasureOptions& options) {
    pin_this_thread(allowed_cpus_);  // The session chooses from this thread's CPUs.
    session_ = std::make_unique<Session>(open_source(options), options);
    session_->leave_upkeep_to_caller();  // A SourceKeeper does it, off the event loop.
    options_ = options;
    stall_watches_.assign(cpus().size(), StallWatch(source().info().period_ns, now_ns(CLOCK_MONOTONIC)));
    move_other_threads();
    log_line(LogLevel::kInfo, headline());
}

void Measuring::move_other_threads() const {
    std::vector<int> others = allowed_cpus_;
    std::erase_if(others, [this](int cpu) { return std::ranges::count(cpus(), cpu) > 0; });
    for (const std::string& name : list_folder("/proc/self/task")) {
        const auto thread = static_cast<pid_t>(to_integer(name).value_or(0));
        if (std::ranges::none_of(session_->samplers(), [&](const auto& one) { return one->thread().id() == thread; })) {
            pin_thread(thread, others.empty() ? allowed_cpus_ : others);
        }
    }
}

void Measuring::use_source(SourceUser user) {
    user.take_up(source());
    source_users_.push_back(std::move(user));
}

void Measuring::check(const MeasureOptions& options) {
    if (!needs_new_session(options_, options)) {
        return;
    }
    if (stalled()) {
        throw environment_error("a sampler hangs, so it cannot be replaced");
    }
    const SourceType& type = choose_source(options);
    type.check(options);
    type.check_machine(options);
    // Once let go, such a card could not be had again with the old settings either.
    if (const std::string& device = source().info().device;
        !device.empty() && state() == "card_gone" && device == type.find_device(options)) {
        throw environment_error("the card at {} does not answer; reload when it is back", device);
    }
    require_usable_cpus(options.cpus);
}

void Measuring::reconfigure(const MeasureOptions& options) {
    if (needs_new_session(options_, options)) {
        replace_session(options);
    } else if (options != options_) {
        collect();
        session_->adjust(options);
        options_ = options;
        collect();
    }
}

void Measuring::replace_session(const MeasureOptions& options) {
    for (const SourceUser& user : source_users_) {
        user.let_go();
    }
    const std::int64_t paused_unix_ns = now_ns(CLOCK_REALTIME);
    const std::int64_t paused_ns = now_ns(CLOCK_MONOTONIC);
    stop();
    session_.reset();
    std::exception_ptr failure;
    try {
        start(options);
    } catch (const Error& error) {
        failure = std::current_exception();
        try {
            start(options_);
        } catch (const Error& again) {
            throw environment_error("{}\nand the old settings could not start again: {}", error.what(), again.what());
        }
    }
    events_.push_back({paused_unix_ns, "reload_pause", now_ns(CLOCK_MONOTONIC) - paused_ns});
    for (const SourceUser& user : source_users_) {
        user.take_up(source());
    }
    collect();
    if (failure) {
        std::rethrow_exception(failure);
    }
}

void Measuring::collect() {
    if (!running()) {
        return;
    }
    look_for_stalls();
    Result part = session_->collect();
    overdue_ = session_->overdue();
    hand_out(std::move(part));
}

void Measuring::hand_out(Result part) {
    std::ranges::move(std::exchange(events_, {}), std::back_inserter(part.events));
    for (const std::string& warning : part.warnings) {
        if (std::ranges::find(warnings_, warning) == warnings_.end()) {
            log_line(LogLevel::kWarning, warning);
        }
    }
    warnings_ = part.warnings;
    for (const Listener& listener : listeners_) {
        listener(part);
    }
    router_.forget_replies();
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
        log_line(LogLevel::kError, stall_warning());
    } else if (was_stalled && !stalled()) {
        log(LogLevel::kInfo, "the samplers run again");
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
    const SourceInfo& info = source().info();
    return fmt::format("{} on {}{}, every {}, on CPU {}", state(), info.name, info.simulated ? " (simulated)" : "",
                       format_duration(info.period_ns), format_cpu_list(cpus()));
}

void Measuring::add_status(Value& status) {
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
