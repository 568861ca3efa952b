#include "engine/clock/host_tracker.hpp"

#include <mutex>
#include <thread>

#include "engine/clock/feed.hpp"
#include "engine/clock/stamp_converter.hpp"

namespace bc635 {
namespace {

class HostFeed final : public ClockFeed {
public:
    ClockModel model() override {
        const std::lock_guard turn(mutex_);
        if (now_ns(CLOCK_MONOTONIC_RAW) - model_.raw_ns >= 10 * kMillisecond) {
            model_ = tracker_.update();
        }
        return model_;
    }

private:
    std::mutex mutex_;
    HostTracker tracker_;
    ClockModel model_ = tracker_.update();
};

}  // namespace

KernelDiscipline KernelDiscipline::from(const timex& state, int outcome, std::int64_t now_unix_ns) noexcept {
    KernelDiscipline discipline;
    if (outcome < 0) {
        return discipline;
    }
    if (outcome != TIME_ERROR && (state.status & STA_UNSYNC) == 0) {
        // The kernel adds 500 us once a second, and may do so before it is asked again.
        discipline.utc_error_ns = (state.maxerror + 500) * kMicrosecond;
    }
    // The flags stay set for a while after the leap.
    if ((state.status & (STA_INS | STA_DEL)) != 0 && outcome != TIME_OOP && outcome != TIME_WAIT) {
        discipline.leap = {(floor_div(now_unix_ns, kDay) + 1) * kDay, (state.status & STA_INS) != 0 ? 1 : -1};
    }
    return discipline;
}

HostTracker::HostTracker() : ClockTracker(kHostClockLimits) {
    HostTracker::update();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

ClockModel HostTracker::update() {
    bool stepped = !steps_.update().empty();
    HostMoment moment = HostMoment::read();
    while (!steps_.update().empty()) {
        stepped = true;
        moment = HostMoment::read();
    }
    estimator_.add({.raw_before_ns = moment.raw_ns - moment.error_ns,
                    .unix_ns = moment.real_ns,
                    .raw_after_ns = moment.raw_ns + moment.error_ns,
                    .stepped = stepped});
    timex state{};
    const int outcome = adjtimex(&state);  // With no modes it only reads.
    const KernelDiscipline discipline = KernelDiscipline::from(state, outcome, moment.real_ns);
    estimator_.announce(discipline.leap);

    ClockModel model = estimator_.model();
    model.source = BC635_SOURCE_HOST;
    model.utc_margin_ns = discipline.utc_error_ns;
    model.status = discipline.utc_error_ns == BC635_ERROR_UNKNOWN ? BC635_STATUS_UNSYNCHRONISED : BC635_STATUS_LOCKED;
    return model;
}

std::unique_ptr<ClockFeed> open_host_feed() {
    return std::make_unique<HostFeed>();
}

}  // namespace bc635
