#include "daemon/clock/clock_service.hpp"

#include <bc635/error.hpp>

#include <cmath>
#include <utility>

#include "daemon/log/log.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

constexpr std::int64_t kPublishInterval = 100 * kMillisecond;

}  // namespace

ClockService::ClockService(const Facilities& facilities, const ClockOptions& options)
    : run_folder_(facilities.folders.run), portable_(options.portable_clock), ticking_(facilities.loop) {}

/// The same clock keeps its estimate and its page. Another one gets a new page, and so its readers count a step.
void ClockService::follow(AlarmSource& source) {
    const std::unique_ptr<ClockTracker> earlier = std::exchange(tracker_, source.track_clock());
    if (Value clock = Value::Array{source.info().name, source.info().device}; clock == followed_) {
        tracker_->continue_from(*earlier);
    } else {
        followed_ = std::move(clock);
        page_.emplace(run_folder_);
    }
    reference_offset_ns_ = integer_or_zero(source.conditions()["reference_offset_ns"]);
    model_ = tracker_->update();
    publish();
    ticking_.every(kPublishInterval, [this] { tick(); });
}

void ClockService::reconfigure(const ClockOptions& options) {
    portable_ = options.portable_clock;
    if (portable_) {
        counter_ = CounterKind::kPortable;
    }
}

/// Measuring goes on without a page.
void ClockService::publish() {
    // The kernel drops the CPU's counter if it finds it unsteady.
    if (const std::int64_t raw_ns = now_ns(CLOCK_MONOTONIC_RAW); !portable_ && raw_ns >= next_counter_check_raw_ns_) {
        counter_ = trusted_counter();
        next_counter_check_raw_ns_ = raw_ns + kSecond;
    }
    try {
        page_->publish(model_, counter_);
        page_error_.reset();
    } catch (const Error& error) {
        if (!page_error_) {
            log(LogLevel::kWarning, "{}", error.what());
        }
        page_error_ = error.what();
    }
}

void ClockService::tick() {
    const ClockModel before = std::exchange(model_, tracker_->update());
    publish();
    if (model_.status != before.status) {
        log(LogLevel::kInfo, "the clock's status is now '{}'", bc635_status_name(model_.status));
    }
    if (model_.step_count != before.step_count) {
        log(LogLevel::kInfo, "the clock has jumped, to {}", format_precise_time(model_.unix_ns));
    }
    const std::string advice = named_offset().value_or(NamedOffset{}).advice;
    if (std::exchange(logged_advice_, advice) != advice && !advice.empty()) {
        log_line(LogLevel::kWarning, advice);
    }
}

std::optional<std::int64_t> ClockService::host_offset_ns() const {
    const HostMoment now = HostMoment::read();
    const bc635_time time = model_.at(now.raw_ns);
    const bool known = time.source != BC635_SOURCE_HOST && time.status != BC635_STATUS_STALE;
    return known ? std::optional(time.unix_ns - now.real_ns) : std::nullopt;
}

std::optional<NamedOffset> ClockService::named_offset() const {
    return name_offset(host_offset_ns().value_or(0), lead_ns());
}

void ClockService::add_status(Value& status) {
    if (!tracker_) {
        add_warning(status, "there is no clock page until the measurement that gives the time has started");
        return;
    }
    const Value clock = time_to_value(page_error_ ? model_.at(now_ns(CLOCK_MONOTONIC_RAW)) : page_->now());
    const std::optional<NamedOffset> named = named_offset();
    status.set("clock", Value::Object{{"source", clock["source"]},
                                      {"status", clock["status"]},
                                      {"error_ns", clock["error_ns"]},
                                      {"utc_error_ns", clock["utc_error_ns"]},
                                      {"host_offset_ns", host_offset_ns()},
                                      {"offset_matches", named ? Value(named->matches) : Value()},
                                      {"reference_offset_ns", lead_ns() == 0 ? Value() : Value(lead_ns())},
                                      {"step_count", clock["step_count"]},
                                      {"leap", clock["leap"]},
                                      {"gain_ppm", std::round(model_.gain * 1e9) / 1e3},
                                      {"surprises", tracker_->surprises()},
                                      {"counter", counter_ == CounterKind::kCpu ? "cpu" : "portable"}});
    add_warning(status, page_error_);
    if (model_.status == BC635_STATUS_UNKNOWN && !scale_is_sure()) {
        add_warning(status, kUnknownScale);
    } else if (model_.source == BC635_SOURCE_PTP && model_.status == BC635_STATUS_UNSYNCHRONISED) {
        add_warning(status, kPulledIn);
    }
}

void ClockService::stop() {
    ticking_.cancel();
    page_.reset();
}

}  // namespace bc635::daemon
