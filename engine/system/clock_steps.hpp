#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <vector>

namespace bc635 {

/// The host's clocks, read between two readings of CLOCK_MONOTONIC.
struct HostClocks {
    std::int64_t before_ns = 0;
    std::int64_t real_ns = 0;
    std::int64_t boot_ns = 0;
    std::int64_t after_ns = 0;

    static HostClocks read() noexcept;
};

/// Notices steps and suspends. A slew moves all of these clocks alike, so only those two change their distances.
class ClockSteps {
public:
    explicit ClockSteps(const HostClocks& first = HostClocks::read()) : last_(first) {}

    /// The "clock_step" and "suspend" events since the last call.
    std::vector<Event> update(const HostClocks& now = HostClocks::read());

private:
    HostClocks last_;
};

}  // namespace bc635
