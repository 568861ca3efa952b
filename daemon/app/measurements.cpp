#include "daemon/app/measurements.hpp"

#include <algorithm>

#include "daemon/service/names.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/result/condition_table.hpp"

namespace bc635::daemon {
namespace {

bool has_one_alarm(const MeasureOptions& options) {
    try {
        return choose_source(options).traits.one_alarm;
    } catch (const Error&) {
        return false;  // Its start will say why.
    }
}

}  // namespace

Measurements::Parts::Parts(const Facilities& facilities, StateFolder& state, const std::string& name)
    : measuring(facilities.router, name),
      store(facilities, state, measuring, state.checkpoint_path(name)),
      keeper(facilities, measuring) {
    measuring.listen([this](const Result& part) { totals.add(part, now_ns(CLOCK_MONOTONIC), measuring.overdue()); });
}

Measurements::Measurements(const Facilities& facilities, StateFolder& state, History& history, const Options& options)
    : facilities_(facilities),
      state_(state),
      history_(history),
      loops_(facilities, state, [this](PartSource& loop) { connect(loop); }),
      collection_(facilities.loop) {
    reconfigure(options);
    add_routes();
    // Just over a second, since a session reads the conditions afresh only when a whole one has passed.
    collection_.every(kSecond + 20 * kMillisecond, [this] {
        collect();
        watch_state_folder();
    });
}

void Measurements::connect(PartSource& source) {
    source.listen([this, &source](const Result& part) {
        history_.add(source.name(), part, source.overdue());
        listener_(source, part);
    });
}

/// It changes nothing that runs, and throws Error if it is plain that the options cannot start.
Measurements::List Measurements::plan(const Options& options) {
    List next;
    for (const auto& [name, wanted] : options.measurements) {
        const auto old = std::ranges::find(list_, name, &Entry::name);
        Entry entry = old != list_.end() ? *old : Entry{{name}, std::make_shared<Parts>(facilities_, state_, name)};
        if (old == list_.end()) {
            connect(entry.parts->measuring);
        }
        const bool is_same = old != list_.end() && !needs_new_session(entry.wanted, wanted);
        const bool runs = entry.parts->measuring.running();
        entry.wanted = wanted;
        entry.stays = is_same && runs;
        entry.may_fail = list_.empty() ? options.measurements.size() > 1 && !wanted.strict : is_same && !runs;
        const std::vector<Series>& earlier = entry.parts->store.live().series;
        entry.earlier_cpu = earlier.empty() ? std::nullopt : earlier.front().cpu;
        entry.earlier_phase_ns = condition::kPhase(entry.parts->store.live().conditions);
        next.push_back(std::move(entry));
    }
    std::vector<Placement*> placements;
    std::ranges::transform(next, std::back_inserter(placements), [](Entry& entry) { return &entry; });
    place_apart(placements, cpu_sets_, has_one_alarm);
    for (const Entry& old : list_) {
        const auto kept = std::ranges::find(next, old.name, &Entry::name);
        if (old.parts->measuring.stalled() && (kept == next.end() || !kept->stays)) {
            throw environment_error("{}", about(old.name, "a sampler hangs, so it cannot be replaced"));
        }
    }
    for (const Entry& entry : next) {
        if (!list_.empty() && !entry.stays && !entry.may_fail) {
            on_behalf_of(entry.name, [&] { entry.parts->measuring.check(entry.placed()); });
        }
    }
    return next;
}

void Measurements::reconfigure(const Options& options) {
    loops_.check(options);
    List next = plan(options);
    try {
        pause_changed(list_, next);
        for (const Entry& old : list_) {
            if (std::ranges::count(next, old.name, &Entry::name) == 0) {
                old.parts->store.secure("it cannot be removed until its run is on disk");
            }
        }
        start_all(next);
        if (std::ranges::none_of(next, [](const Entry& entry) { return entry.parts->measuring.running(); })) {
            throw environment_error("no measurement could start");
        }
    } catch (const Error&) {
        std::ranges::for_each(list_, [](Entry& entry) { entry.may_fail = true; });
        pause_changed(next, list_);
        start_all(list_);
        resume();
        throw;
    }
    const bool renamed = !list_.empty() && !std::ranges::equal(list_, next, {}, &Entry::name, &Entry::name);
    std::swap(list_, next);
    clock_name_ = options.clock_measurement;
    for (const Entry& entry : list_) {
        entry.parts->store.reconfigure(options.store);
    }
    resume();
    loops_.reconfigure(options);
    if (renamed) {
        take_up_runs();
    }
}

/// All that must stop do so first, since one may take over another's card.
void Measurements::pause_changed(const List& from, const List& to) {
    for (const Entry& old : from) {
        const auto kept = std::ranges::find(to, old.name, &Entry::name);
        if (kept == to.end() || needs_new_session(old.placed(), kept->placed())) {
            connect_clock(feeding_clock_ == old.parts.get() ? nullptr : feeding_clock_);
            old.parts->measuring.pause();
        }
    }
}

void Measurements::start_all(const List& list) const {
    // A change in place can end a run, so those wait until the others have started.
    for (const bool in_place : {false, true}) {
        for (const Entry& entry : list) {
            if (entry.parts->measuring.running() == in_place) {
                pin_this_thread(cpu_sets_.allowed);  // A session chooses from this thread's CPUs.
                entry.parts->measuring.run(entry.placed(), entry.may_fail);
            }
        }
    }
}

void Measurements::resume() {
    move_other_threads();
    Parts* clock = nullptr;
    for (const Entry& entry : list_) {
        entry.parts->measuring.resume();
        clock = entry.name == clock_name_ && entry.parts->measuring.running() ? entry.parts.get() : clock;
    }
    connect_clock(clock);
}

void Measurements::feed_clock(Measuring::SourceUser user) {
    clock_user_ = std::move(user);
    resume();
}

void Measurements::connect_clock(Parts* parts) {
    if (!clock_user_.take_up || parts == feeding_clock_) {
        return;
    }
    if (std::exchange(feeding_clock_, parts) != nullptr) {
        clock_user_.let_go();
    }
    if (parts != nullptr) {
        clock_user_.take_up(parts->measuring.source());
    }
}

void Measurements::move_other_threads() const {
    std::vector<int> free_cpus = cpu_sets_.allowed;
    std::vector<std::string> others = list_folder("/proc/self/task");
    for (const Entry& entry : list_) {
        for (const auto& [cpu, thread] : entry.parts->measuring.samplers()) {
            std::erase(free_cpus, cpu);
            std::erase(others, std::to_string(thread));
        }
    }
    for (const std::string& thread : others) {
        pin_thread(static_cast<pid_t>(to_integer(thread).value_or(0)),
                   free_cpus.empty() ? cpu_sets_.allowed : free_cpus);
    }
}

void Measurements::take_up_runs() {
    loops_.make_way();
    for (const Entry& entry : list_) {
        entry.parts->measuring.collect();
        entry.parts->store.checkpoint_soon();
    }
    facilities_.worker.submit({.work = [this, names = mapped(list_, &Entry::name)] {
        try {
            state_.hold();
            state_.close_runs_except(names);
        } catch (const Error& error) {
            log(LogLevel::kError, "{}; the checkpoints of earlier measurements stay where they are", error.what());
        }
    }});
    facilities_.worker.drain();
}

void Measurements::collect() {
    for (const Entry& entry : list_) {
        entry.parts->measuring.collect();
    }
    loops_.collect();
}

/// If the folder was lost, the checkpoints are written at once, or else show why they cannot be.
void Measurements::watch_state_folder() {
    if (std::exchange(watching_state_, true)) {
        return;
    }
    const auto finish = [this](const std::exception_ptr& error) {
        watching_state_ = false;
        if (std::exchange(known_remakes_, state_.remakes()) != state_.remakes() || error) {
            std::ranges::for_each(list_, [](const Entry& entry) { entry.parts->store.checkpoint_soon(); });
            std::ranges::for_each(loops_.list(), [](const auto& loop) { loop->store().checkpoint_soon(); });
        }
    };
    facilities_.worker.submit({.work = [this] { state_.hold(); }, .finish = finish});
}

bool Measurements::any_running() const {
    return std::ranges::any_of(list_, [](const Entry& entry) { return entry.parts->measuring.running(); });
}

bool Measurements::any_lively() const {
    return std::ranges::any_of(list_, [](const Entry& entry) {
        return entry.parts->measuring.running() && !entry.parts->measuring.stalled();
    });
}

std::string Measurements::headline() const {
    return join(mapped(list_, [](const Entry& entry) { return about(entry.name, entry.parts->measuring.headline()); }),
                "; ");
}

std::vector<const MetricTotals*> Measurements::totals() const {
    auto all = mapped<const MetricTotals*>(list_, [](const Entry& entry) { return &entry.parts->totals; });
    std::ranges::transform(loops_.list(), std::back_inserter(all), [](const auto& loop) { return &loop->totals(); });
    return all;
}

void Measurements::stop() {
    std::vector<Action> steps;
    // Stopping waits for the samplers, and if one hangs, this process may be killed before that ends.
    if (std::ranges::any_of(list_, [](const Entry& entry) { return entry.parts->measuring.stalled(); })) {
        steps.emplace_back([this] { take_up_runs(); });
    }
    for (const Entry& entry : list_) {
        steps.emplace_back([&] { entry.parts->measuring.stop(); });
    }
    for (const Entry& entry : list_) {
        steps.emplace_back([&] { entry.parts->store.stop(); });
        steps.emplace_back([&] { entry.parts->keeper.stop(); });
    }
    steps.emplace_back([this] { loops_.stop(); });
    carry_out_all(steps);
}

}  // namespace bc635::daemon
