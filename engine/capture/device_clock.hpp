// When a network card made a stamp, by the host's monotonic clock. It only calculates.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace bc635 {

/// A time on CLOCK_MONOTONIC, give or take.
struct HostInstant {
    std::int64_t ns = 0;
    double error_ns = 0;
};

/// Follows a clock that anybody may slew or step without notice, on whatever time scale. It remembers 200 s or more.
class DeviceClock {
public:
    /// Give it one before the first stamp is made, one after a stamp before asking for it, and ten or so a second.
    void add(std::int64_t device_ns, HostInstant host);

    /// When the clock showed the stamp, if it has since `oldest_ns`. If it has twice, the bound reaches the earlier.
    std::optional<HostInstant> find(std::int64_t stamp_ns, std::int64_t oldest_ns) const;

private:
    struct Reading {
        std::int64_t device_ns = 0;
        HostInstant host;
    };

    struct Span {
        Reading start;
        Reading end;
        double rate = 1;    ///< Against the host's.
        double change = 0;  ///< From the rate before.
        double doubt = 0;   ///< In the rate, from the readings' errors.
        double error_ns = 0;
        bool stepped = false;
    };

    std::deque<Span> spans_;
};

}  // namespace bc635
