#include "daemon/chrony/chrony_sample.hpp"

#include <sys/timex.h>

#include <cstdlib>

#include "driver/clock/card_tracker.hpp"
#include "engine/clock/named_offset.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

ChronySample chrony_sample(const ClockModel& model, const HostMoment& now) noexcept {
    const bc635_time time = model.at(now.raw_ns);
    const timespec host = to_timespec(now.real_ns);
    return {.host_time = {host.tv_sec, host.tv_nsec / kMicrosecond},
            .offset_s = static_cast<double>(time.unix_ns - now.real_ns) / kSecond,
            .leap = time.leap < 0 ? 2 : time.leap};
}

std::optional<Withholding> why_withhold(const ClockModel& model, const HostMoment& now, bool allow_simulated,
                                        bool scale_is_sure, bool contradicts_host) noexcept {
    constexpr std::uint64_t kLargestError = 100 * kMicrosecond;
    const bc635_time time = model.at(now.raw_ns);
    if (time.source == BC635_SOURCE_HOST) {
        return {{"no_card", "there is no card, and the host's clock is never fed back to itself"}};
    }
    if (time.source == BC635_SOURCE_SIMULATED && !allow_simulated) {
        return {{"simulated", "the card is simulated; for a test, give --allow-simulated-time"}};
    }
    if (time.status == BC635_STATUS_STALE) {
        return {{"stale", "the card gives no readings"}};
    }
    // A PTP clock cannot say that it is locked, so whoever names one for chrony vouches for it.
    if (time.status == BC635_STATUS_UNKNOWN && !scale_is_sure) {
        return {{"time_scale", kUnknownScale}};
    }
    if (time.source == BC635_SOURCE_PTP && time.status == BC635_STATUS_UNSYNCHRONISED) {
        return {{"unlocked", kPulledIn}};
    }
    if (time.status != BC635_STATUS_LOCKED && time.status != BC635_STATUS_UNKNOWN) {
        return {{"unlocked", "the card is not locked to its reference; check its timing mode and its input"}};
    }
    if (!scale_is_sure) {
        return {{"local_time", "the card's UTC may be an hour out; turn its daylight saving and local offset off"}};
    }
    if (years_apart(time.unix_ns, now.real_ns)) {
        return {{"wrong_year", "the card and the host are a year or more apart; set the date of whichever is wrong"}};
    }
    if (contradicts_host) {
        return {{"time_scale",
                 "the card's offset from the synchronised host matches a time scale or a zone; see reference_offset"}};
    }
    // The card and the host do not leap at the same instant.
    if (model.leap.sign != 0 && std::abs(time.unix_ns - model.leap.midnight_ns) < 2 * kSecond) {
        return {{"leap_second", "a leap second is under way"}};
    }
    if (time.error_ns > kLargestError) {
        return {{"imprecise", "the error bound is above 100us, as it is for a moment after a start or a jump"}};
    }
    return std::nullopt;
}

/// STA_UNSYNC would not do: without `rtcsync`, chrony leaves it set.
bool host_is_synchronised() noexcept {
    constexpr long kUnboundedUs = 16'000'000;
    timex state{};
    return adjtimex(&state) >= 0 && state.maxerror < kUnboundedUs;  // With no modes it only reads.
}

}  // namespace bc635::daemon
