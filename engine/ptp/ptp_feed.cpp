#include <mutex>
#include <thread>

#include "engine/ptp/ptp_link.hpp"
#include "engine/ptp/ptp_source.hpp"
#include "engine/ptp/ptp_tracker.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kPtpFeedInterval = 50 * kMillisecond;

class PtpFeed final : public ClockFeed {
public:
    PtpFeed(const PtpDevice& device, const MeasureOptions& options)
        : link_(device, false, {}), tracker_(device, options, link_.opening_reading(), [this] {
              link_.maintain();
              return link_.read_clock();
          }) {
        // A second look gives the first idea of the rate.
        std::this_thread::sleep_for(std::chrono::nanoseconds(kPtpFeedInterval));
    }

    ClockModel model() override {
        const std::lock_guard turn(mutex_);
        if (const std::int64_t raw_ns = now_ns(CLOCK_MONOTONIC_RAW); raw_ns >= next_raw_ns_) {
            next_raw_ns_ = raw_ns + kPtpFeedInterval;
            model_ = tracker_.update();
        }
        return model_;
    }

private:
    std::mutex mutex_;
    PtpLink link_;
    PtpTracker tracker_;
    ClockModel model_;
    std::int64_t next_raw_ns_ = 0;
};

}  // namespace

std::unique_ptr<ClockFeed> open_ptp_feed(const PtpDevice& device, const MeasureOptions& options) {
    device.check_reference_offset(options.reference_offset_ns);
    return std::make_unique<PtpFeed>(device, options);
}

}  // namespace bc635
