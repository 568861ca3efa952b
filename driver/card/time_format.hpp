// Conversions between the card's time words and UTC. Nothing here touches a card.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "driver/card/registers.hpp"

namespace bc635 {

/// The card counts in steps of this size.
inline constexpr std::int64_t kCardTick = 100;

/// The values are those of command 0x11.
enum class TimeFormat : std::uint32_t { kDecimal = 0, kBinary = 1 };

/// How the registers relate to UTC.
struct alignas(8) TimeScale {
    TimeFormat format = TimeFormat::kBinary;
    std::int32_t lead_s = 0;  ///< The local offset, daylight saving and the GPS time scale together.
};

/// The three status bits that come with every time.
struct LockStatus {
    std::uint8_t bits = 0;

    bool locked() const noexcept { return bits == 0; }
    bool flywheeling() const noexcept { return (bits & 1) != 0; }
};

/// "locked", or what is wrong: "flywheeling, time offset too large".
std::string describe(LockStatus status);

struct CardTime {
    std::int64_t unix_ns = 0;  ///< UTC, as far as the card knows it.
    LockStatus status;
};

/// Nothing if the words hold no time, as when they are all ones. Only the decimal format needs the `year`.
std::optional<CardTime> decode_time(TimeWords words, TimeScale scale, int year) noexcept;

/// The format in which the words are a time of that year; nothing if they are one in both, or in neither.
std::optional<TimeFormat> recognise_format(TimeWords words, int year) noexcept;

/// For the decimal format. 1 January is day 1.
int day_of_year(TimeWords words) noexcept;

/// MAJSTRB and MINSTRB for a time, which is cut to whole microseconds.
TimeWords encode_strobe(std::int64_t unix_ns, TimeScale scale) noexcept;

}  // namespace bc635
