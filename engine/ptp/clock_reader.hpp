#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/ptp/pulse_port.hpp"

namespace bc635 {

/// Reads a PTP clock ten times a second, in a thread of its own, since some drivers take milliseconds to answer.
class PtpClockReader {
public:
    /// The port must outlive it. Throws Error.
    explicit PtpClockReader(PulsePort& port);
    ~PtpClockReader();

    /// The latest reading, once.
    std::optional<PtpReading> take();

private:
    void run();

    PulsePort& port_;
    std::mutex mutex_;
    std::condition_variable stop_;
    bool stopping_ = false;
    std::optional<PtpReading> latest_;
    std::thread thread_;
};

}  // namespace bc635
