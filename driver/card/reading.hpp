// Readings of the card's clock against the host's.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "driver/card/time_format.hpp"

namespace bc635 {

/// The card showed `unix_ns` at some moment between the two readings of CLOCK_MONOTONIC_RAW.
struct Reading {
    std::int64_t raw_before_ns = 0;
    std::int64_t unix_ns = 0;
    std::int64_t raw_after_ns = 0;
    LockStatus status;

    /// The card's time at another raw time, if the two clocks kept pace. It errs late, by the bracket at most.
    std::int64_t card_time_at(std::int64_t raw_ns) const noexcept { return unix_ns + (raw_ns - raw_before_ns); }
};

/// How far the card's time jumped between two readings, if by more than their brackets and drift can explain.
std::optional<std::int64_t> step_between(const Reading& earlier, const Reading& later, double drift_limit_ppm) noexcept;

/// The latest reading, from one writer that never waits to any number of readers.
class PublishedReading {
public:
    void publish(const Reading& reading) noexcept;
    Reading latest() const noexcept;

private:
    std::atomic<std::uint64_t> version_{0};  ///< Odd during a write.
    std::atomic<std::int64_t> raw_before_ns_{0};
    std::atomic<std::int64_t> unix_ns_{0};
    std::atomic<std::int64_t> raw_after_ns_{0};
    std::atomic<std::uint8_t> status_{0};
};

}  // namespace bc635
