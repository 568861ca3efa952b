#include "driver/control/time_report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "engine/clock/named_offset.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

std::int64_t host_wall_ns() noexcept {
    return now_ns(CLOCK_REALTIME);
}

Value card_heading(Card& card) {
    const TransportInfo& way = card.transport().info();
    return Value::Object{{"model", card.model()}, {"source", way.name}, {"simulated", way.simulated}};
}

std::optional<std::string> time_of_day_fault(std::int64_t card_ns, std::int64_t host_ns,
                                             std::int64_t reference_offset_ns) {
    constexpr std::int64_t kGpsEra = kDay * 7 * 1024;
    const std::int64_t behind_ns = host_ns - card_ns;
    if (behind_ns > kGpsEra - kDay && (behind_ns + kDay) % kGpsEra < 2 * kDay) {
        return fmt::format(
            "the card is {} weeks behind the host: old bc637 firmware has this fault in GPS mode; update the firmware, "
            "or use another mode",
            (behind_ns + kDay) / kGpsEra * 1024);
    }
    const int card_year = utc_calendar(card_ns).tm_year + 1900;
    const int host_year = utc_calendar(host_ns).tm_year + 1900;
    if (card_year != host_year && std::abs(behind_ns) > kDay) {
        return fmt::format(
            "the card's year is {} and the host's is {}; plain IRIG B carries no year, so if the host is right: "
            "bc635ctl card set year host",
            card_year, host_year);
    }
    if (const std::optional<NamedOffset> named = name_offset(-behind_ns, reference_offset_ns)) {
        return named->advice;
    }
    if (std::abs(behind_ns) > kSecond) {
        return fmt::format("the card is {}s {} the host; check its reference, or: bc635ctl card set time host",
                           format_decimal(static_cast<double>(std::abs(behind_ns)) / kSecond, 3),
                           behind_ns > 0 ? "behind" : "ahead of");
    }
    return std::nullopt;
}

Value report_card_time(Card& card, const Reading& reading, const WallClock& wall) {
    const std::int64_t raw_ns = card.transport().clock().raw_ns();
    const std::int64_t host_ns = wall();
    const std::int64_t unix_ns = reading.card_time_at(raw_ns);
    const std::int64_t age_ns = raw_ns - reading.raw_before_ns;
    const std::int64_t error_ns =
        reading.raw_after_ns - reading.raw_before_ns + kCardTick +
        std::llround(static_cast<double>(age_ns) * card.transport().info().drift_limit_ppm / 1e6);
    std::vector<std::string> warnings = card.time_scale_doubts();
    if (const std::optional<std::string> fault = time_of_day_fault(unix_ns, host_ns, card.reference_offset_ns())) {
        warnings.push_back(*fault);
    }
    return card_heading(card).update(
        Value::Object{{"time", format_precise_time(unix_ns)},
                      {"unix_ns", unix_ns},
                      {"locked", reading.status.locked()},
                      {"lock", describe(reading.status)},
                      {"error_ns", error_ns},
                      {"reference_error_ns", reading.status.locked() ? Value(error_ns + kLockedWithin) : Value()},
                      {"age_ns", age_ns},
                      {"host_offset_ns", unix_ns - host_ns},
                      {"warnings", warnings}});
}

}  // namespace bc635
