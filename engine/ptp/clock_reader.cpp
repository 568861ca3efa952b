#include "engine/ptp/clock_reader.hpp"

#include <utility>

#include "engine/system/background_thread.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

PtpClockReader::PtpClockReader(PulsePort& port) : port_(port) {
    start_background_thread("bc635/ptp", [this] { thread_ = std::thread([this] { run(); }); });
}

PtpClockReader::~PtpClockReader() {
    {
        const std::lock_guard turn(mutex_);
        stopping_ = true;
    }
    stop_.notify_one();
    thread_.join();
}

std::optional<PtpReading> PtpClockReader::take() {
    const std::lock_guard turn(mutex_);
    return std::exchange(latest_, std::nullopt);
}

void PtpClockReader::run() {
    constexpr std::int64_t kInterval = 100 * kMillisecond;
    for (bool stopped = false; !stopped;) {
        const std::optional<PtpReading> reading = port_.read_clock();
        // Midway between the clock's tenths, so that no pulse has to wait for a read.
        const std::int64_t past_ns = reading ? floor_mod(reading->clock_ns, kInterval) - kInterval / 2 : 0;
        std::unique_lock turn(mutex_);
        latest_ = reading ? reading : latest_;
        stopped = stop_.wait_for(turn, std::chrono::nanoseconds(kInterval - past_ns), [this] { return stopping_; });
    }
}

}  // namespace bc635
