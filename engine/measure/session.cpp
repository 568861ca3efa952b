#include "engine/measure/session.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <set>

#include "engine/measure/spike_watch.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"

namespace bc635 {
namespace {

std::vector<int> cpus_to_measure(const MeasureOptions& options, const SourceInfo& source) {
    if (options.cpus.empty()) {
        return choose_cpus(read_cpu_sets(), options.skip_isolated_cpus, source.one_stream_only);
    }
    if (source.one_stream_only && options.cpus.size() > 1) {
        throw bad_input("--cpus: a card has one alarm, so name one CPU, not {}", format_cpu_list(options.cpus));
    }
    return options.cpus;
}

std::uint64_t alarms_within(std::optional<std::int64_t> duration_ns, std::int64_t period_ns) {
    if (!duration_ns) {
        return Recorder::kNoLimit;
    }
    if (*duration_ns < period_ns) {
        throw bad_input("--duration {} is shorter than the period of {}, so no alarm would be due",
                        format_duration(*duration_ns), format_duration(period_ns));
    }
    return *duration_ns / period_ns;
}

/// A planned sampler also waits for the alarm whose interval the duration ends in.
std::int64_t in_whole_periods(std::int64_t duration_ns, std::int64_t period_ns) {
    return duration_ns + floor_mod(-duration_ns, period_ns);
}

/// On the monotonic clock, as `now` is.
std::int64_t planned_start(const ThreadPlan& plan, std::int64_t now) {
    constexpr std::int64_t kTimeToGetReadyNs = 20 * kMillisecond;
    if (plan.start == ThreadPlan::Start::kEachItsOwn) {
        return now;
    }
    const std::int64_t ready_ns = now + kTimeToGetReadyNs;
    const HostClocks clocks = HostClocks::read();
    const std::int64_t lead_ns = plan.clock == CLOCK_REALTIME ? clocks.real_ns - clocks.before_ns : 0;
    return ready_ns + (plan.start == ThreadPlan::Start::kOnTheSecond ? floor_mod(-(ready_ns + lead_ns), kSecond) : 0);
}

}  // namespace

Session::Session(std::unique_ptr<AlarmSource> source, MeasureOptions options, std::optional<std::int64_t> duration_ns)
    : options_(std::move(options)), source_(std::move(source)), cpus_(cpus_to_measure(options_, source_->info())) {
    make_samplers(duration_ns);
    if (options_.spike_ns) {
        spikes_ = watch_spikes();
        set_spike_threshold();
    }
    grant_conditions();
    refresh_conditions();
    if (options_.strict) {
        require_all_granted(warnings_);
    }
    start_samplers(duration_ns);
}

void Session::make_samplers(std::optional<std::int64_t> duration_ns) {
    std::vector<SamplerPlan> plans = options_.threads.samplers;
    for (const int cpu : is_planned() ? std::vector<int>{} : cpus_) {
        plans.push_back({.cpu = cpu, .period_ns = source_->info().period_ns, .priority = options_.priority});
    }
    while (samplers_.size() < plans.size()) {
        const SamplerPlan& plan = plans[samplers_.size()];
        const std::size_t stages = source_->info().stages.size();
        const auto length_ns =
            duration_ns && is_planned() ? in_whole_periods(*duration_ns, plan.period_ns) : duration_ns;
        samplers_.push_back(std::make_unique<Sampler>(*source_, plan, cpus_, alarms_within(length_ns, plan.period_ns)));
        if (source_->info().stages.size() != stages) {
            samplers_.clear();  // The source has given up stages for this CPU, and all must have the same.
        }
    }
}

void Session::start_samplers(std::optional<std::int64_t> duration_ns) {
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    part_started_ns_ = planned_start(options_.threads, now);
    part_started_unix_ns_ = now_ns(CLOCK_REALTIME) + (part_started_ns_ - now);
    if (duration_ns) {
        end_ns_ = part_started_ns_ + *duration_ns;
        for (const SamplerPlan& plan : options_.threads.samplers) {
            end_ns_ =
                std::max(end_ns_, part_started_ns_ + plan.offset_ns + in_whole_periods(*duration_ns, plan.period_ns));
        }
    }
    for (const auto& sampler : samplers_) {
        const bool is_common = options_.threads.start != ThreadPlan::Start::kEachItsOwn;
        sampler->start(is_common ? part_started_ns_ : now_ns(CLOCK_MONOTONIC));
    }
}

Session::~Session() {
    stop();
}

std::unique_ptr<SpikeWatch> Session::watch_spikes() {
    std::vector<SpikeWatch::Watched> watched;
    for (const auto& sampler : samplers_) {
        LateSamples& late = sampler->recorder().keep_late_samples(kUnbounded);
        late.take();  // What an earlier watch left.
        watched.push_back({sampler->plan().cpu.value(), sampler->thread().id(), &late, &sampler->guard()});
    }
    return std::make_unique<SpikeWatch>(std::move(watched), source_->info().stages,
                                        condition::kIrqNumber(source_->conditions()), options_);
}

void Session::set_spike_threshold() {
    for (const auto& sampler : samplers_) {
        sampler->recorder().keep_late_samples(options_.spike_ns.value_or(kUnbounded));
        sampler->guard().set_threshold(options_.spike_ns.value_or(kHour));
    }
}

std::vector<std::string> Session::denials(const SpikeWatch* spikes) const {
    std::vector<std::string> all = grants_.denials;
    if (const SourceInfo& info = source_->info(); lacks_stages()) {
        all.push_back(fmt::format("--stages gives only the stage {}: {}", info.stages.back(), info.why_one_stage));
    }
    if (spikes != nullptr && spikes->denial()) {
        all.push_back(*spikes->denial());
    }
    return all;
}

std::vector<std::string> Session::denied() const {
    std::vector<std::string> all = grants_.denied;
    if (lacks_stages()) {
        all.emplace_back("stages");
    }
    if (spikes_ && spikes_->denial()) {
        all.emplace_back("tracing");
    }
    return all;
}

void Session::adjust(const MeasureOptions& options) {
    std::unique_ptr<SpikeWatch> started = options.spike_ns && !spikes_ ? watch_spikes() : nullptr;
    if (options.strict) {
        require_all_granted(denials(options.spike_ns && spikes_ ? spikes_.get() : started.get()));
    }
    if (started) {
        for (const auto& sampler : samplers_) {
            lock_memory(sampler->recorder().memory());
        }
        spikes_ = std::move(started);
    }
    options_.label = options.label;
    options_.strict = options.strict;
    options_.spike_ns = options.spike_ns;
    if (spikes_) {
        set_spike_threshold();
    }
    if (!options_.spike_ns) {
        spikes_.reset();
    }
    refresh_conditions();
}

void Session::grant_conditions() {
    std::vector<const RealtimeThread*> threads;
    std::vector<std::span<const std::byte>> memory;
    for (const auto& sampler : samplers_) {
        threads.push_back(&sampler->thread());
        std::ranges::copy(sampler->recorder().memory(), std::back_inserter(memory));
    }
    grants_ = grant_realtime(threads, options_.priority, options_.idle_limit_ns, memory, options_.threads.locks_memory);
    fixed_conditions_ = Value::Object{
        {"period_ns", source_->info().period_ns}, {"phase_ns", options_.phase_ns}, {"cpus", format_cpu_list(cpus_)}};
    fixed_conditions_.update(grants_.conditions);
    if (options_.stages) {
        fixed_conditions_.set("stages", !lacks_stages());
    }
    if (is_planned()) {
        describe_planned_threads();
    }
}

void Session::describe_planned_threads() {
    const auto describe = [&](const char* key, const char* list_key, const auto& of_sampler) {
        const auto each = mapped<Value>(samplers_, [&](const auto& sampler) { return of_sampler(*sampler); });
        set_common_or_each(fixed_conditions_, key, list_key, each);
    };
    describe("period_ns", "periods_ns", [](Sampler& one) { return one.plan().period_ns; });
    describe("policy", "policies", [](Sampler& one) { return name_of_policy(one.thread().policy()); });
    describe("priority", "priorities", [](Sampler& one) { return one.thread().priority(); });
    if (const bool is_pinned = samplers_.front()->plan().cpu.has_value();
        !is_pinned || samplers_.size() != cpus_.size()) {
        fixed_conditions_.set("threads", samplers_.size()).set("pinned", is_pinned);
    }
    const auto has_slack = [](const auto& one) {
        return one->plan().keeps_timer_slack && one->thread().priority() == 0;
    };
    if (std::ranges::any_of(samplers_, has_slack)) {
        fixed_conditions_.set("timer_slack_ns", prctl(PR_GET_TIMERSLACK));
    }
    if (options_.threads.clock == CLOCK_REALTIME) {
        fixed_conditions_.set("clock", "realtime");
    }
}

void Session::refresh_conditions() {
    conditions_ = fixed_conditions_;
    conditions_.update(machine_.conditions()).update(counters_.totals());
    if (spikes_) {
        conditions_.set("spike_threshold_ns", options_.spike_ns).set("tracing", !spikes_->denial());
        conditions_.set("stacks", spikes_->takes_stacks());
    }
    conditions_.update(source_->conditions());
    warnings_ = denials(spikes_.get());
    std::ranges::copy(source_->warnings(), std::back_inserter(warnings_));
    refreshed_ns_ = now_ns(CLOCK_MONOTONIC);
    std::int64_t busiest_ns = 0;
    for (const auto& sampler : samplers_) {
        busiest_ns = std::max(busiest_ns, sampler->thread().priority() > 0 ? sampler->thread().busy_ns() : 0);
    }
    if (const auto warning = machine_.throttling().warn_if_near(busiest_ns, refreshed_ns_ - started_ns_)) {
        warnings_.push_back(*warning);
    }
}

Result Session::collect(bool ends_run) {
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    if (now - refreshed_ns_ >= kSecond) {
        if (does_upkeep_) {
            source_->upkeep().run();
        }
        refresh_conditions();
    }
    if (tripped()) {
        stopped_ns_ = std::min(stopped_ns_, std::max(spikes_->tripped_ns(), part_started_ns_));
    }
    const std::int64_t part_ended_ns = std::max(std::min({now, end_ns_, stopped_ns_}), part_started_ns_);
    const SourceInfo& info = source_->info();
    Result part{.label = options_.label,
                .source = info.name,
                .simulated = info.simulated,
                .started_unix_ns = std::exchange(part_started_unix_ns_, now_ns(CLOCK_REALTIME)),
                .duration_ns = part_ended_ns - std::exchange(part_started_ns_, part_ended_ns),
                .conditions = conditions_,
                .warnings = warnings_,
                .events = clock_steps_.update()};
    take_counter_shares(part.conditions, reported_counters_);
    for (std::size_t index = 0; index < samplers_.size(); ++index) {
        Recorder::Collected collected = samplers_[index]->recorder().collect(stopped_ns_);
        add_series(part, std::move(collected.stages), index);
        std::ranges::move(collected.events, std::back_inserter(part.events));
    }
    if (spikes_) {
        using enum SpikeWatch::Waiting;
        part.spikes = spikes_->collect(part_ended_ns < now ? kForAll : ends_run ? kToEndRun : kBriefly);
        std::ranges::move(spikes_->warnings(), std::back_inserter(part.warnings));
    }
    return part;
}

void Session::add_series(Result& part, std::vector<Series> stages, std::size_t sampler) const {
    const SamplerPlan& plan = samplers_[sampler]->plan();
    const RealtimeThread& thread = samplers_[sampler]->thread();
    for (std::size_t stage = 0; stage < stages.size(); ++stage) {
        Series& series = part.series.emplace_back(std::move(stages[stage]));
        series.stage = source_->info().stages[stage];
        series.cpu = plan.cpu;
        if (is_planned()) {
            series.thread = ThreadSettings{static_cast<int>(sampler), plan.period_ns, name_of_policy(thread.policy()),
                                           thread.priority()};
        }
    }
}

Result Session::overdue() const {
    Result stalls;
    std::set<int> held_up;
    for (std::size_t index = 0; index < samplers_.size(); ++index) {
        if (const Recorder& recorder = samplers_[index]->recorder(); recorder.overdue_ns() > 0) {
            add_series(stalls, recorder.overdue(), index);
            const std::optional<int> own = samplers_[index]->plan().cpu;
            std::ranges::copy(own ? std::vector{*own} : cpus_, std::inserter(held_up, held_up.end()));
        }
    }
    if (!held_up.empty()) {
        stalls.warnings.push_back(
            fmt::format("a stall on CPU {} had not ended when it was counted, so it may be longer than it shows",
                        format_cpu_list({held_up.begin(), held_up.end()})));
    }
    return stalls;
}

bool Session::finished() const noexcept {
    // Long enough for a sampler to tell a silent card from its own delay.
    constexpr std::int64_t kLongestWaitNs = 300 * kMillisecond;
    const bool ended = now_ns(CLOCK_MONOTONIC) >= end_ns_;
    return tripped() || std::ranges::all_of(samplers_, [&](const auto& sampler) {
               return sampler->thread().finished() || (ended && sampler->recorder().overdue_ns() >= kLongestWaitNs);
           });
}

bool Session::reached_duration() const noexcept {
    return std::min(now_ns(CLOCK_MONOTONIC), stopped_ns_) >= end_ns_ ||
           std::ranges::all_of(samplers_, [](const auto& sampler) {
               return sampler->thread().finished() && sampler->recorder().full();
           });
}

bool Session::tripped() const noexcept {
    return spikes_ && spikes_->tripped_ns() != kUnbounded;
}

std::string Session::trace_file() {
    return spikes_->trace_file();
}

void Session::stop() noexcept {
    stopped_ns_ = std::min(stopped_ns_, now_ns(CLOCK_MONOTONIC));
    for (const auto& sampler : samplers_) {
        sampler->thread().request_stop();
    }
    for (const auto& sampler : samplers_) {
        sampler->thread().stop();
    }
    source_->put_back();
    refreshed_ns_ = 0;  // The last part carries the final counts of the source's conditions.
}

}  // namespace bc635
