#include "engine/measure/host_source.hpp"

#include "engine/measure/timer_stream.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kDefaultHostPeriodNs = 10 * kMillisecond;

class HostSource final : public AlarmSource {
public:
    HostSource(std::int64_t period_ns, std::optional<std::int64_t> phase_ns)
        : info_{.name = "host", .period_ns = period_ns, .stages = {"user"}}, phase_ns_(phase_ns) {}

    const SourceInfo& info() const override { return info_; }

    std::unique_ptr<AlarmStream> open_stream(int /*cpu*/) override {
        return std::make_unique<TimerStream<SystemClocks>>(SystemClocks{}, info_.period_ns, phase_ns_);
    }

    Value conditions() override {
        return Value::Object{{"alarm", "timer"}, {"due_uncertainty_ns", 0}, {"irq", nullptr}};
    }

private:
    SourceInfo info_;
    std::optional<std::int64_t> phase_ns_;
};

}  // namespace

std::unique_ptr<AlarmSource> open_host_source(const MeasureOptions& options) {
    if (options.alarm != "auto") {
        throw bad_input("--alarm {} needs a card, and the source is the host's timer; drop it, or try --source sim",
                        options.alarm);
    }
    if (!options.device.empty()) {
        throw bad_input("--device names a card, and the source is the host's timer; drop one of the two");
    }
    const std::int64_t period_ns = options.period_ns.value_or(kDefaultHostPeriodNs);
    if (options.phase_ns.value_or(0) >= period_ns) {
        throw bad_input("--phase must be less than the period of {}", format_duration(period_ns));
    }
    return std::make_unique<HostSource>(period_ns, options.phase_ns);
}

}  // namespace bc635
