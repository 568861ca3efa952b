#include "daemon/applications/own_loop.hpp"

#include "daemon/incidents/breaches.hpp"
#include "daemon/store/run_facts.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {
namespace {

/// A program offers its loop five times a second.
constexpr std::int64_t kAwaitedForNs = 5 * kSecond;
/// Decades at the shortest period. It keeps made-up counts far from overflowing the history's sums.
constexpr std::uint64_t kMostCyclesOfAName = std::uint64_t{1} << 52;

}  // namespace

OwnLoop::Attached::Attached(EventLoop& loop, Program offered, std::int64_t now)
    : program(std::move(offered)),
      reader(*program.memory, program.hello, now),
      watch(loop, program.socket.get()),
      extras(loops::empty_loop_result()) {}

OwnLoop::OwnLoop(const Surroundings& surroundings, const std::string& name)
    : PartSource(surroundings.facilities.router, name),
      surroundings_(surroundings),
      store_(surroundings.facilities, surroundings.state, *this, surroundings.state.loop_checkpoint_path(name)) {
    listen([this](const Result& part) { totals_.add(part, now_ns(CLOCK_MONOTONIC), overdue_); });
    const Value& mark = store_.restored_bookmark();
    program_number_ = integer_or_zero(mark["program"]);
    counted_[0] = integer_or_zero(mark["cycles"]);
    counted_[1] = integer_or_zero(mark["runtimes"]);
    was_closed_ = mark["closed"] == Value(true);
    is_awaited_ = mark["in_use"] == Value(true);
    if (is_awaited_) {
        awaited_until_ns_ = now_ns(CLOCK_MONOTONIC) + kAwaitedForNs;
        overdue_ = {.complete = false, .warnings = {"the loop's program has not been heard from since bc635d started"}};
    }
}

Value OwnLoop::bookmark() const {
    return Value::Object{{"program", program_number_},
                         {"cycles", counted_[0]},
                         {"runtimes", counted_[1]},
                         {"in_use", is_in_use()},
                         {"closed", was_closed_}};
}

std::optional<uid_t> OwnLoop::owner() const {
    if (attached_) {
        return attached_->program.peer.uid;
    }
    const bool is_held = is_awaited_ || has_alarms(store_.live());
    return is_held ? std::optional<uid_t>(integer_or_zero(store_.live().conditions["uid"])) : std::nullopt;
}

void OwnLoop::attach(Program program) {
    if (program.hello.program != program_number_) {
        stop_awaiting();
        counted_ = {};
    }
    attached_ = std::make_unique<Attached>(surroundings_.facilities.loop, std::move(program), now_ns(CLOCK_MONOTONIC));
    program_number_ = attached_->program.hello.program;
    is_awaited_ = was_closed_ = false;
    part_end_ns_ = std::max(part_end_ns_, attached_->reader.unread_since_ns());
    Result& extras = attached_->extras;
    for (std::size_t index = 0; index < counted_.size(); ++index) {
        const std::uint64_t given = attached_->reader.given()[index];
        extras.series[index].missed = extras.series[index].overruns = given - std::min(given, counted_[index]);
    }
    if (extras.series[0].missed + extras.series[1].missed > 0) {
        extras.complete = false;
        extras.warnings.emplace_back("an earlier bc635d took samples and did not store them; they count as missed");
    }
    extras.events.push_back({now_ns(CLOCK_REALTIME), "loop_attached"});
    note(LogLevel::kInfo,
         fmt::format("measuring the loop of pid {}, user {}, every {}", attached_->program.peer.pid,
                     attached_->program.peer.uid, format_duration(attached_->program.hello.period_ns)));
    attached_->watch.when_readable([this] { detach(); });
    read(false);
    attached_->program.answer(0);  // Only now does its memory say what a spike is.
    hand_out_part();
    store_.checkpoint_soon();
}

void OwnLoop::read(bool is_last) {
    Attached& it = *attached_;
    LoopTracing& tracing = surroundings_.tracing;
    const std::int64_t unix_offset_ns = loops::unix_offset_now_ns();
    const bool was_sound = it.reader.damage().empty();
    if (cycles_ > kMostCyclesOfAName) {
        it.reader.give_up("its programs have counted more cycles than there can have been");
    }
    std::vector<LateWakeup> late =
        it.reader.read({now_ns(CLOCK_MONOTONIC), unix_offset_ns, tracing.threshold_ns().value_or(kUnbounded), is_last});
    if (was_sound && !it.reader.damage().empty()) {
        it.extras.events.push_back({now_ns(CLOCK_REALTIME), "loop_damaged"});
        note(LogLevel::kWarning, "the program has overwritten its loop's memory: " + it.reader.damage());
    }
    if (it.reader.thread() != it.thread.first) {
        it.thread = {it.reader.thread(), it.program.thread_here(it.reader.thread())};
    }
    for (LateWakeup& wakeup : late) {
        const bool shares_our_ids = it.thread.first == it.thread.second;
        wakeup.thread = shares_our_ids ? wakeup.thread : wakeup.thread == it.thread.first ? it.thread.second : 0;
    }
    if (!late.empty()) {
        it.extras.spikes.add(tracing.explain(late, unix_offset_ns));
    }
    if (!is_last) {
        tracing.cover(it.reader.take_cpus());
    }
}

void OwnLoop::look() {
    if (!attached_) {
        if (now_ns(CLOCK_MONOTONIC) >= awaited_until_ns_) {
            stop_awaiting();
        }
        return;
    }
    read(false);
    if (attached_->program.has_left()) {
        detach();
    } else {
        attached_->hung_ns = attached_->reader.hung_ns();
    }
}

void OwnLoop::collect() {
    look();
    if (attached_) {
        hand_out_part();
    }
}

void OwnLoop::hand_out_part() {
    Attached& it = *attached_;
    const LoopTracing& tracing = surroundings_.tracing;
    Result part = it.reader.take();
    part.merge(std::exchange(it.extras, loops::empty_loop_result()));
    part.merge({.events = it.clock_steps.update()});
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    part.label = name();
    part.started_unix_ns = part_end_ns_ + loops::unix_offset_now_ns();
    part.duration_ns = now - std::exchange(part_end_ns_, now);
    part.conditions = Value::Object{{"period_ns", it.program.hello.period_ns},
                                    {"deadline_ns", it.program.hello.deadline_ns},
                                    {"uid", it.program.peer.uid}};
    part.conditions.update(it.scheduling.update(loops::scheduling_conditions(it.thread.second)))
        .update(surroundings_.machine_conditions());
    if (tracing.threshold_ns()) {
        part.conditions.set("spike_threshold_ns", tracing.threshold_ns()).set("tracing", !tracing.denial());
        part.warnings.insert(part.warnings.end(), tracing.denial() ? 1 : 0, tracing.denial().value_or(""));
    }
    if (!it.reader.damage().empty()) {
        part.complete = false;
        part.warnings.emplace_back("a program overwrote its loop's memory, and its later samples are lost");
    }
    for (const Series& series : part.series) {
        cycles_ += series.count() + series.missed;
    }
    counted_ = it.reader.given();
    overdue_ = it.has_left ? Result() : it.reader.overdue();
    tell_listeners(part);
}

void OwnLoop::detach() {
    Attached& it = *attached_;
    read(true);
    it.has_left = true;
    was_closed_ = it.reader.is_closed();
    // A program that hung until it was killed never records that. How late its cycles would have been is not known.
    const bool died_hanging = !was_closed_ && it.hung_ns >= BreachFinder::kStallNs && it.reader.hung_ns() > 0;
    if (died_hanging) {
        const std::uint64_t cycles = 1 + it.hung_ns / it.program.hello.period_ns;
        it.extras.series[0].merge({.missed = cycles, .unarmed = cycles});
        it.extras.warnings.emplace_back(
            "a program ended while its loop hung; the cycles that were due count as missed");
    }
    if (was_closed_ && it.program.memory->closed_late != 0) {
        it.extras.warnings.emplace_back(loops::kClosedLateWarning);
    }
    it.extras.events.push_back({now_ns(CLOCK_REALTIME), was_closed_ ? "loop_closed" : "loop_gone",
                                died_hanging ? std::optional(it.hung_ns) : std::nullopt});
    note(was_closed_ ? LogLevel::kInfo : LogLevel::kWarning,
         was_closed_ ? "the loop was closed" : "the program has gone without closing its loop");
    hand_out_part();
    attached_.reset();
    store_.checkpoint_soon();
}

void OwnLoop::stop_awaiting() {
    if (!std::exchange(is_awaited_, false)) {
        return;
    }
    Result part = emptied(store_.live());
    part.complete = false;
    part.started_unix_ns = now_ns(CLOCK_REALTIME);
    part.warnings = {"a program ended while bc635d was away, and its last samples are lost"};
    part.events = {{*part.started_unix_ns, "loop_gone"}};
    note(LogLevel::kWarning, part.warnings[0]);
    overdue_ = {};
    tell_listeners(part);
    store_.checkpoint_soon();
}

std::string OwnLoop::state() const {
    if (!attached_ || attached_->has_left) {
        return is_awaited_ ? "waiting" : was_closed_ ? "closed" : "gone";
    }
    const MemoryReader& reader = attached_->reader;
    if (!reader.damage().empty()) {
        return "damaged";
    }
    return reader.hung_ns() >= BreachFinder::kStallNs ? "stalled" : reader.has_begun() ? "measuring" : "waiting";
}

void OwnLoop::add_status(Value& status) {
    const Result& run = store_.live();
    const LoopTracing& tracing = surroundings_.tracing;
    const bool lacks_trace = attached_ && tracing.threshold_ns() && tracing.denial();
    const std::string now = state();
    status.set("source", kLoopSource)
        .set("simulated", false)
        .set("state", now)
        .set("period_ns", run.conditions["period_ns"])
        .set("deadline_ns", run.conditions["deadline_ns"])
        .set(kDeadlineMisses, run.figures[kDeadlineMisses])
        .set("uid", run.conditions["uid"])
        .set("program_pid", attached_ ? Value(attached_->program.peer.pid) : Value())
        .set("denied", lacks_trace ? Value::Array{"tracing"} : Value::Array{});
    add_warning(status, lacks_trace ? tracing.denial() : std::nullopt);
    add_warning(status, now == "stalled"   ? "the loop hangs, or has paused without being closed"
                        : now == "damaged" ? "the program has overwritten its loop's memory; restart it"
                                           : "");
}

Value OwnLoop::status() {
    Value status = Value::Object{};
    add_status(status);
    store_.add_status(status);
    return status;
}

}  // namespace bc635::daemon
