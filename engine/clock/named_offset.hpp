// Offsets between a card and the host that come from a mix-up of time scales.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace bc635 {

struct NamedOffset {
    std::string matches;  ///< "TAI", "GPS time", "UTC+05:30", or a sum such as "TAI in UTC-05:00".
    std::string advice;   ///< A sentence with the offset, its name and what corrects it.
};

inline constexpr const char* kUnknownScale =
    "by the host's clock, the PTP clock keeps neither UTC nor TAI; if it is right, set reference_offset to its lead "
    "over UTC, such as \"0s\" or \"37s\"";
inline constexpr const char* kPulledIn =
    "the PTP clock is being slewed by over 1000 ppm, as by ptp4l after a reset of the network card, so its time is "
    "wrong until that ends";

/// TAI less UTC, in seconds: the kernel's figure if a time daemon has set it, and otherwise that of 2017 onwards.
std::int64_t tai_lead_s() noexcept;

/// `ahead_ns` is the card's time less the host's, after `reference_offset_ns` was taken off.
std::optional<NamedOffset> name_offset(std::int64_t ahead_ns, std::int64_t reference_offset_ns,
                                       std::int64_t tai_s = tai_lead_s());

}  // namespace bc635
