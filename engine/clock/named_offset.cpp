#include "engine/clock/named_offset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kTaiLessGpsS = 19;
/// Wide enough for a host that is kept by NTP, and narrow enough that a clock that drifts seldom matches.
constexpr std::int64_t kMatchWithin = 250 * kMillisecond;

std::int64_t nearest_second(std::int64_t ns) {
    return floor_div(ns + kSecond / 2, kSecond);
}

bool is_time_zone(std::int64_t lead_s) {
    constexpr auto kOddMinutes = std::to_array({-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825});
    return lead_s % 3600 == 0 ? lead_s / 3600 >= -12 && lead_s / 3600 <= 14
                              : lead_s % 60 == 0 && std::ranges::count(kOddMinutes, lead_s / 60) > 0;
}

/// The time scale that leads UTC by this much.
std::optional<std::string> time_scale_name(std::int64_t lead_s, std::int64_t tai_s) {
    using Scale = std::pair<std::string_view, std::int64_t>;
    for (const auto& [scale, own_s] : {Scale{"UTC", 0}, Scale{"TAI", tai_s}, Scale{"GPS time", tai_s - kTaiLessGpsS}}) {
        const std::int64_t zone_s = lead_s - own_s;
        if (zone_s == 0) {
            return std::string(scale);
        }
        if (is_time_zone(zone_s)) {
            return fmt::format("{}{}UTC{}{:02}:{:02}", own_s == 0 ? "" : scale, own_s == 0 ? "" : " in ",
                               zone_s < 0 ? '-' : '+', std::abs(zone_s) / 3600, std::abs(zone_s) / 60 % 60);
        }
    }
    return std::nullopt;
}

}  // namespace

std::int64_t tai_lead_s() noexcept {
    constexpr std::int64_t kSince2017 = 37;
    const std::int64_t kernel_s = nearest_second(now_ns(CLOCK_TAI) - now_ns(CLOCK_REALTIME));
    return std::max(kernel_s, kSince2017);
}

std::optional<NamedOffset> name_offset(std::int64_t ahead_ns, std::int64_t reference_offset_ns, std::int64_t tai_s) {
    const std::int64_t ahead_s = nearest_second(ahead_ns);
    if (ahead_s == 0 || std::abs(ahead_ns - ahead_s * kSecond) > kMatchWithin) {
        return std::nullopt;
    }
    const std::string fact =
        fmt::format("the card is {}s {} the host", std::abs(ahead_s), ahead_s < 0 ? "behind" : "ahead of");
    const std::int64_t lead_s = ahead_s + reference_offset_ns / kSecond;
    if (const std::optional<std::string> scale = time_scale_name(lead_s, tai_s)) {
        return {{*scale, fmt::format("{0}, which matches a reference that gives {1}; if the host is right, set "
                                     "reference_offset = \"{2}s\" (--reference-offset={2}s)",
                                     fact, *scale, lead_s)}};
    }
    if (const std::optional<std::string> scale = time_scale_name(-ahead_s, tai_s)) {
        return {{"a host on " + *scale,
                 fmt::format("{}, which matches a host whose clock keeps {}; set that clock to UTC, and check the "
                             "offset that its time daemon applies, such as phc2sys's -O",
                             fact, *scale)}};
    }
    return std::nullopt;
}

}  // namespace bc635
