// What goes to chrony's SOCK reference clock, and when nothing may.
#pragma once

#include <sys/time.h>

#include <array>
#include <optional>

#include "engine/clock/stamp_converter.hpp"
#include "libbc635/clock/model.hpp"

namespace bc635::daemon {

/// One datagram, in the machine's own byte order.
struct ChronySample {
    timeval host_time{};
    double offset_s = 0;  ///< The reference less the host.
    int pulse = 0;        ///< 0: a complete time, not just the edge of a second.
    int leap = 0;         ///< 1 inserts a second, 2 deletes one.
    int padding = 0;
    int magic = 0x534F434B;
};

ChronySample chrony_sample(const ClockModel& model, const HostMoment& now) noexcept;

/// Every `key` below, so that each one's counter can start at zero.
inline constexpr std::array kWithholdingKeys{"no_card",    "simulated",  "stale",       "unlocked", "local_time",
                                             "wrong_year", "time_scale", "leap_second", "imprecise"};

struct Withholding {
    const char* key;
    const char* explanation;
};

/// Nothing if a sample may be sent now. `scale_is_sure` is false while the card's way to UTC rests on a guess.
/// `contradicts_host` says that the offset matches a time scale or a zone, and the host is synchronised.
std::optional<Withholding> why_withhold(const ClockModel& model, const HostMoment& now, bool allow_simulated,
                                        bool scale_is_sure, bool contradicts_host) noexcept;

/// Whether a time daemon bounds the error of the host's clock.
bool host_is_synchronised() noexcept;

}  // namespace bc635::daemon
