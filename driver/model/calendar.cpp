#include "driver/model/calendar.hpp"

#include <chrono>

namespace bc635::model {

int year_of(std::int64_t time_ns) {
    const std::chrono::sys_days day{std::chrono::days{floor_div(time_ns, kDayNs)}};
    return static_cast<int>(std::chrono::year_month_day{day}.year());
}

std::int64_t start_of_year(int year) {
    const std::chrono::sys_days day = std::chrono::year{year} / std::chrono::January / 1;
    return day.time_since_epoch().count() * kDayNs;
}

int day_of_year(std::int64_t time_ns) {
    return static_cast<int>((time_ns - start_of_year(year_of(time_ns))) / kDayNs) + 1;
}

}  // namespace bc635::model
