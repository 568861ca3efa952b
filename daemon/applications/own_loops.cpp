#include "daemon/applications/own_loops.hpp"

#include <algorithm>

#include "engine/system/cpus.hpp"
#include "libbc635/base/lists.hpp"

namespace bc635::daemon {
namespace {

constexpr int kMostWaitingOffers = 64;
constexpr std::int64_t kRunsInABurst = 256;
/// The trace must be read soon after a spike. Otherwise it is enough that the ring seldom fills.
constexpr std::int64_t kTracingTickNs = 25 * kMillisecond;
constexpr std::int64_t kPlainTickNs = 100 * kMillisecond;
/// For a program that is started again and again.
constexpr std::int64_t kTraceLingersNs = 10 * kSecond;

}  // namespace

OwnLoops::OwnLoops(const Facilities& facilities, StateFolder& state, std::function<void(PartSource&)> connect)
    : connect_(std::move(connect)),
      tracing_(facilities.loop),
      surroundings_{facilities, state, tracing_, [this] { return machine_conditions(); }},
      ticking_(facilities.loop),
      door_(facilities.loop, facilities.folders.run, std::bind_front(&OwnLoops::receive, this),
            std::bind_front(&OwnLoops::refuse, this)) {
    for (const std::string& name : state.loop_names()) {
        if (list_.size() < kMostLoops) {
            add(name);
        }
    }
    if (!list_.empty()) {
        used_ns_ = now_ns(CLOCK_MONOTONIC);
        ticking_.after(kPlainTickNs, [this] { tick(); });
    }
}

OwnLoop& OwnLoops::add(const std::string& name) {
    OwnLoop& loop = *list_.emplace_back(std::make_shared<OwnLoop>(surroundings_, name));
    connect_(loop);
    loop.store().reconfigure(store_options_);
    return loop;
}

OwnLoop* OwnLoops::find(const std::string& name) const {
    const auto found = std::ranges::find(list_, name, [](const auto& loop) { return loop->name(); });
    return found == list_.end() ? nullptr : found->get();
}

Value OwnLoops::machine_conditions() {
    if (!machine_) {
        const std::vector<int> online = read_cpu_sets().online;
        machine_.emplace(online.empty() ? std::vector{0} : online);
    }
    if (const std::int64_t now = now_ns(CLOCK_MONOTONIC); machine_read_ns_ == 0 || now - machine_read_ns_ >= kSecond) {
        machine_conditions_ = machine_->conditions();
        machine_read_ns_ = now;
    }
    return machine_conditions_;
}

void OwnLoops::check(const Options& options) const {
    for (const MeasurementSpec& spec : options.measurements) {
        if (const OwnLoop* loop = find(spec.name); loop != nullptr && loop->program() != nullptr) {
            throw environment_error("{}",
                                    about(spec.name, fmt::format("pid {} has a loop of that name open; choose another",
                                                                 loop->program()->peer.pid)));
        }
    }
}

void OwnLoops::reconfigure(const Options& options) {
    configured_ = mapped(options.measurements, &MeasurementSpec::name);
    store_options_ = options.store;
    for (const auto& loop : list_) {
        loop->store().reconfigure(store_options_);
    }
    if (options.measure.spike_ns == tracing_.threshold_ns()) {
        return;
    }
    tracing_.settle();
    collect();
    tracing_.settle();
    tracing_.set_threshold(options.measure.spike_ns);
    for (const auto& loop : list_) {
        if (loop->program() != nullptr) {
            tracing_.cover(loop->program()->likely_cpus(LoopTracing::kMostCpus / 2));
        }
    }
    tracing_.settle();
}

void OwnLoops::make_way() {
    for (const std::string& name : configured_) {
        if (OwnLoop* loop = find(name)) {
            retire(*loop, "a configured measurement has its name");
        }
    }
}

void OwnLoops::collect() {
    for (const auto& loop : list_) {
        loop->collect();
    }
}

void OwnLoops::tick() {
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    // However full the rings are kept, other work gets its turn soon, and half of the time. What does not fit spills.
    for (std::size_t left = list_.size(); left > 0 && now_ns(CLOCK_MONOTONIC) - now < kTracingTickNs; --left) {
        list_[looks_++ % list_.size()]->look();
    }
    for (const auto& loop : list_) {
        used_ns_ = loop->is_in_use() ? now : used_ns_;
    }
    tracing_.keep_up();
    if (now - used_ns_ < kTraceLingersNs || offers_waiting_ > 0) {
        const std::int64_t pause_ns = tracing_.threshold_ns() ? kTracingTickNs : kPlainTickNs;
        ticking_.after(std::max(pause_ns, now_ns(CLOCK_MONOTONIC) - now), [this] { tick(); });
    } else {
        tracing_.release();
    }
}

/// The answer waits for the trace, so that even the first cycle's spike has its cause.
void OwnLoops::receive(Program program) {
    if (offers_waiting_ == kMostWaitingOffers) {
        return;  // It will offer again.
    }
    ++offers_waiting_;
    const auto held = std::make_shared<Program>(std::move(program));
    tracing_.cover(held->likely_cpus(LoopTracing::kMostCpus / 2), [this, held] {
        --offers_waiting_;
        admit(std::move(*held));
    });
    if (const std::int64_t now = now_ns(CLOCK_MONOTONIC); now - std::exchange(used_ns_, now) > kPlainTickNs * 2) {
        ticking_.after(0, [this] { tick(); });
    }
}

void OwnLoops::admit(Program program) {
    OwnLoop* loop = nullptr;
    try {
        if (const int refusal = clear_the_way(program); refusal != 0) {
            refuse(program, refusal);
            return;
        }
        loop = find(program.loop_name());
        loop = loop != nullptr ? loop : &add(program.loop_name());
    } catch (const Error& error) {
        log_line(LogLevel::kError, about(program.loop_name(), error.what()));
        refuse(program, EIO);
        return;
    }
    loop->attach(std::move(program));
}

int OwnLoops::clear_the_way(const Program& program) {
    const uid_t user = program.peer.uid;
    if (std::ranges::count(configured_, program.loop_name()) > 0) {
        return EEXIST;
    }
    OwnLoop* loop = find(program.loop_name());
    if (loop == nullptr) {
        return !may_begin_a_run(user) ? EAGAIN : make_room(user) ? 0 : ENOSPC;
    }
    loop->look();  // Its program may have just gone.
    if (loop->program() != nullptr) {
        return EBUSY;
    }
    if (loop->owner().value_or(user) != user) {
        return EPERM;
    }
    if (!loop->owner() && !make_room(user, loop)) {
        return ENOSPC;
    }
    const Value& conditions = loop->store().live().conditions;
    const bool continues = conditions["period_ns"] == Value(program.hello.period_ns) &&
                           conditions["deadline_ns"] == Value(program.hello.deadline_ns);
    return continues || may_begin_a_run(user) ? 0 : EAGAIN;
}

/// Each new run ends up as a file, and the daemon deletes none.
bool OwnLoops::may_begin_a_run(uid_t user) {
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    std::erase_if(paid_until_ns_, [now](const auto& paid) { return paid.second <= now; });
    std::int64_t& until_ns = paid_until_ns_.try_emplace(user, now).first->second;
    if (until_ns - now > (kRunsInABurst - 1) * kSecond) {
        return false;
    }
    until_ns += kSecond;
    return true;
}

/// No user's loop gives way to another user's.
bool OwnLoops::make_room(uid_t user, const OwnLoop* unowned) {
    const auto owned = std::ranges::count_if(list_, [user](const auto& loop) { return loop->owner() == user; });
    const bool has_share = static_cast<std::size_t>(owned) >= kMostLoopsOfAUser;
    if (!has_share && (unowned != nullptr || list_.size() < kMostLoops)) {
        return true;
    }
    OwnLoop* oldest = nullptr;
    for (const auto& loop : list_) {
        loop->look();
        const bool may_go = !loop->is_in_use() && (loop->owner() ? loop->owner() == user : !has_share);
        if (may_go && loop.get() != unowned && (oldest == nullptr || loop->last_used_ns() < oldest->last_used_ns())) {
            oldest = loop.get();
        }
    }
    return oldest != nullptr && retire(*oldest, "another loop needs its room");
}

/// It waits for the disk, as a reload does.
bool OwnLoops::retire(OwnLoop& loop, std::string_view reason) {
    const auto place = std::ranges::find(list_, &loop, &std::shared_ptr<OwnLoop>::get);
    const std::shared_ptr<OwnLoop> leaving = std::move(*place);
    list_.erase(place);  // First, since requests can be answered while the worker is drained.
    std::string failure;
    try {
        loop.store().secure("it cannot make way until its run is on disk");
        StateFolder& state = surroundings_.state;
        Worker& worker = surroundings_.facilities.worker;
        worker.submit({.work = [&] {
            try {
                state.close_run(state.loop_checkpoint_path(loop.name()), loop.name(), reason);
            } catch (const Error& error) {
                failure = error.what();
            }
        }});
        worker.drain();
    } catch (const Error& error) {
        failure = error.what();
    }
    if (!failure.empty()) {
        log_line(LogLevel::kError, failure);
        list_.push_back(leaving);
    }
    return failure.empty();
}

void OwnLoops::refuse(const Program& program, int error_number) {
    program.answer(error_number);
    ++refusals_;
    refused_ns_ = now_ns(CLOCK_MONOTONIC);
    const std::string text = fmt::format("the loop {} of pid {}, user {}, was refused: {}", quote(program.loop_name()),
                                         program.peer.pid, program.peer.uid, loops::refusal_text(error_number));
    if (std::exchange(last_refusal_, text) != text && refused_ns_ - refusal_logged_ns_ >= kSecond) {
        refusal_logged_ns_ = refused_ns_;
        log_line(LogLevel::kWarning, text);
    }
}

void OwnLoops::add_status(Value& status) {
    if (refusals_ > 0) {
        status.set("loops_refused", refusals_);
        add_warning(status, now_ns(CLOCK_MONOTONIC) - refused_ns_ < kMinute ? last_refusal_ : "");
    }
}

/// Programs keep what they record from here on for the next daemon.
void OwnLoops::stop() {
    ticking_.cancel();
    tracing_.settle();
    collect();
    std::vector<Action> steps;
    steps.reserve(list_.size());
    for (const auto& loop : list_) {
        steps.emplace_back([loop] { loop->store().stop(); });
    }
    carry_out_all(steps);
}

}  // namespace bc635::daemon
