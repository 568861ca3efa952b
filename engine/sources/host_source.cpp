#include "engine/sources/host_source.hpp"

#include <sched.h>

#include "engine/measure/staged_stream.hpp"
#include "engine/sources/source_type.hpp"
#include "engine/system/realtime_thread.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kDefaultHostPeriodNs = 10 * kMillisecond;

class HostSource final : public AlarmSource {
public:
    explicit HostSource(const MeasureOptions& options)
        : info_{.name = "host", .period_ns = options.period_ns.value_or(kDefaultHostPeriodNs), .stages = {"user"}},
          phase_ns_(options.phase_ns),
          threads_(options.threads) {
        try {
            if (options.stages) {
                trial_ = open_perf({PerfKind::kWakeups, sched_getcpu()});
                info_.stages = {"irq", "thread", "user"};
            }
        } catch (const Error& error) {
            info_.why_one_stage = error.what();
        }
    }

    const SourceInfo& info() const override { return info_; }

    std::unique_ptr<AlarmStream> open_stream(int cpu) override {
        if (trial_) {
            require_usable_cpus({&cpu, 1});  // Its error says more than the event's would.
            try {
                return std::make_unique<StagedStream>(cpu, info_.period_ns, phase_ns_);
            } catch (const Error& error) {
                trial_ = Fd();
                info_.stages = {"user"};
                info_.why_one_stage = error.what();
            }
        }
        return std::make_unique<TimerStream<SystemClocks>>(SystemClocks{}, info_.period_ns, phase_ns_);
    }

    std::unique_ptr<AlarmStream> open_planned_stream(const SamplerPlan& plan) override {
        if (threads_.samplers.empty()) {
            return AlarmSource::open_planned_stream(plan);
        }
        const auto open = [&]<typename Clocks>(Clocks clocks) -> std::unique_ptr<AlarmStream> {
            return std::make_unique<TimerStream<Clocks>>(clocks, plan.period_ns, phase_ns_,
                                                         threads_.start != ThreadPlan::Start::kEachItsOwn);
        };
        return threads_.clock == CLOCK_REALTIME ? open(WallClockTimer<SystemClocks>()) : open(SystemClocks{});
    }

    Value conditions() override {
        return Value::Object{{"alarm", "timer"}, {"due_uncertainty_ns", 0}, {"irq", nullptr}};
    }

private:
    SourceInfo info_;
    std::optional<std::int64_t> phase_ns_;
    ThreadPlan threads_;
    Fd trial_;  ///< Shows that stages can be had. It stays open, since closing a tracepoint's last event is slow.
};

class HostTimer final : public SourceType {
public:
    HostTimer() : SourceType({.names = {"host"}, .automatic = true, .takes_phase = true}) {}

    void check(const MeasureOptions& options) const override {
        if (const auto period_ns = options.period_ns.value_or(kDefaultHostPeriodNs); options.phase_ns >= period_ns) {
            throw bad_input("--phase must be less than the period of {}", format_duration(period_ns));
        }
    }

    std::unique_ptr<AlarmSource> open(const MeasureOptions& options, const SystemRoots& /*roots*/) const override {
        return open_host_source(options);
    }

    std::vector<Diagnosis> diagnose() const override {
        return {{"source host", Diagnosis::Level::kOk, "works: this machine's own timer"}};
    }
};

}  // namespace

std::unique_ptr<AlarmSource> open_host_source(const MeasureOptions& options) {
    return std::make_unique<HostSource>(options);
}

void add_host_timer(SourceTypes& types) {
    static const HostTimer type;
    types.push_back(&type);
}

}  // namespace bc635
