#include "driver/card/time_format.hpp"

#include <vector>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kSecondsPerDay = kDay / kSecond;
constexpr int kStrobeSecondBits = 22;

constexpr std::int64_t bit_field(std::uint32_t word, int lowest, int width) noexcept {
    return (word >> lowest) & ((1U << width) - 1);
}

constexpr std::int64_t days_before_year(std::int64_t year) noexcept {
    const auto leap_years_before = [](std::int64_t y) { return (y - 1) / 4 - (y - 1) / 100 + (y - 1) / 400; };
    return (year - 1970) * 365 + leap_years_before(year) - leap_years_before(1970);
}

/// Each field is plain binary, although the format is often called BCD.
std::optional<std::int64_t> decimal_seconds(TimeWords words, int year) noexcept {
    const std::int64_t day = day_of_year(words);
    const std::int64_t hour = bit_field(words.major, 16, 5);
    const std::int64_t minute = bit_field(words.major, 8, 6);
    const std::int64_t second = bit_field(words.major, 0, 6);
    if (year < 1970 || year > 2200 || day < 1 || day > 366 || hour > 23 || minute > 59 || second > 60) {
        return std::nullopt;
    }
    return (days_before_year(year) + day - 1) * kSecondsPerDay + hour * 3600 + minute * 60 + second;
}

}  // namespace

std::string describe(LockStatus status) {
    std::vector<std::string> faults;
    for (const auto& [bit, fault] :
         {std::pair{1, "flywheeling"}, {2, "time offset too large"}, {4, "frequency offset too large"}}) {
        if ((status.bits & bit) != 0) {
            faults.emplace_back(fault);
        }
    }
    return faults.empty() ? "locked" : join(faults, ", ");
}

int day_of_year(TimeWords words) noexcept {
    return static_cast<int>(bit_field(words.minor, 28, 1) << 8 | bit_field(words.major, 24, 8));
}

std::optional<CardTime> decode_time(TimeWords words, TimeScale scale, int year) noexcept {
    const std::int64_t microseconds = bit_field(words.minor, 0, 20);
    const std::int64_t ticks = bit_field(words.minor, 20, 4);
    const std::optional<std::int64_t> seconds =
        scale.format == TimeFormat::kBinary ? words.major : decimal_seconds(words, year);
    // The major word alone is all ones if the card went between the two reads.
    if (!seconds || words.major == kAllOnes || microseconds > 999'999 || ticks > 9) {
        return std::nullopt;
    }
    return CardTime{(*seconds - scale.lead_s) * kSecond + microseconds * kMicrosecond + ticks * kCardTick,
                    {static_cast<std::uint8_t>(bit_field(words.minor, 24, 3))}};
}

std::optional<TimeFormat> recognise_format(TimeWords words, int year) noexcept {
    const std::int64_t days = words.major / kSecondsPerDay;
    const bool binary = days_before_year(year) <= days && days < days_before_year(year + 1);
    constexpr std::uint32_t kUnusedInDecimal = 0x00E0'C0C0;
    const bool decimal = (words.major & kUnusedInDecimal) == 0 && decimal_seconds(words, year).has_value();
    return binary == decimal ? std::nullopt : std::optional(binary ? TimeFormat::kBinary : TimeFormat::kDecimal);
}

TimeWords encode_strobe(std::int64_t unix_ns, TimeScale scale) noexcept {
    const std::int64_t seconds = floor_div(unix_ns, kSecond) + scale.lead_s;
    const std::int64_t of_day = floor_mod(seconds, kSecondsPerDay);
    const std::int64_t major = scale.format == TimeFormat::kBinary
                                   ? floor_mod(seconds, 1 << kStrobeSecondBits)
                                   : (of_day / 3600) << 16 | (of_day / 60 % 60) << 8 | of_day % 60;
    return {static_cast<std::uint32_t>(major), static_cast<std::uint32_t>(floor_mod(unix_ns, kSecond) / kMicrosecond)};
}

}  // namespace bc635
