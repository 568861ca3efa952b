#include "driver/model/time_words.hpp"

namespace bc635::model {

TimeWords to_time_words(std::int64_t shown_ns, std::uint8_t status, bool binary) {
    const auto fraction = static_cast<std::uint32_t>(floor_mod(shown_ns, kSecondNs));
    const std::uint32_t minor_word = fraction / 1000 | (fraction / 100 % 10) << 20 | (status & 7U) << 24;
    if (binary) {
        return {minor_word, static_cast<std::uint32_t>(floor_div(shown_ns, kSecondNs))};
    }
    const auto day = static_cast<std::uint32_t>(day_of_year(shown_ns));
    const auto second = static_cast<std::uint32_t>(floor_mod(shown_ns, kDayNs) / kSecondNs);
    return {minor_word | (day >> 8) << 28, day << 24 | (second / 3600) << 16 | (second / 60 % 60) << 8 | second % 60};
}

std::uint32_t undefined_minor_bits(bool binary) {
    return binary ? 0xF800'0000 : 0xE800'0000;
}

std::optional<Recurrence> strobe_matches(TimeWords strobe, bool minor_only, bool binary) {
    const std::int64_t fraction_ns = (strobe.minor_word & 0xF'FFFF) * kMicrosecondNs;
    if (fraction_ns >= kSecondNs) {
        return std::nullopt;
    }
    if (minor_only) {
        return Recurrence{kSecondNs, fraction_ns};
    }
    if (binary) {
        constexpr std::int64_t kComparedSeconds = 1 << 22;
        return Recurrence{kComparedSeconds * kSecondNs, strobe.major_word % kComparedSeconds * kSecondNs + fraction_ns};
    }
    const std::int64_t hour = strobe.major_word >> 16 & 0x1F;
    const std::int64_t minute = strobe.major_word >> 8 & 0x3F;
    const std::int64_t second = strobe.major_word & 0x3F;
    if (hour > 23 || minute > 59 || second > 59) {
        return std::nullopt;
    }
    return Recurrence{kDayNs, hour * kHourNs + minute * kMinuteNs + second * kSecondNs + fraction_ns};
}

}  // namespace bc635::model
