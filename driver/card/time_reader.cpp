#include "driver/card/time_reader.hpp"

#include "libbc635/base/errors.hpp"

namespace bc635 {

/// The year area costs two bus reads, so it is read once a second. It need not turn at the same instant as the day,
/// so around the new year the day decides.
void TimeReader::follow_year(TimeWords words) noexcept {
    const int day = day_of_year(words);
    const int previous_day = previous_ ? day_of_year(*previous_) : 0;
    const auto near_new_year = [](int which) { return which == 1 || which >= 365; };
    if (near_new_year(day) && near_new_year(previous_day)) {
        year_ += (day == 1 ? 1 : 0) - (previous_day == 1 ? 1 : 0);
    } else if (!previous_ || previous_->major != words.major) {
        year_ = card_.mailbox().year();
    }
}

std::optional<Reading> TimeReader::decode(const Latch& latch) noexcept {
    const TimeScale scale = card_.time_scale();
    const bool decimal = scale.format == TimeFormat::kDecimal;
    if (decimal) {
        follow_year(latch.words);
    }
    const std::optional<CardTime> time = decode_time(latch.words, scale, year_);
    previous_ = decimal && time ? std::optional(latch.words) : std::nullopt;
    if (!time) {
        return std::nullopt;
    }
    return Reading{latch.raw_before_ns, time->unix_ns, latch.raw_after_ns, time->status};
}

std::optional<Reading> TimeReader::read() noexcept {
    if (previous_ || card_.time_scale().format == TimeFormat::kBinary) {
        return decode(card_.transport().latch());
    }
    // With no earlier day to go by, the year must be the same on both sides of the latch.
    const int year_before = card_.mailbox().year();
    const std::optional<Reading> reading = decode(card_.transport().latch());
    if (year_ == year_before) {
        return reading;
    }
    previous_.reset();
    return decode(card_.transport().latch());
}

Reading TimeReader::require() {
    if (const std::optional<Reading> reading = read()) {
        return *reading;
    }
    card_.mailbox().require_card();
    throw environment_error("the card's time registers hold no valid time; set its time and year, or cycle the power");
}

}  // namespace bc635
