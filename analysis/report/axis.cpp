#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "analysis/report/markup.hpp"
#include "analysis/report/plot.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::plots {
namespace {

constexpr std::array kSteps{kSecond,     2 * kSecond,  5 * kSecond,  10 * kSecond, 30 * kSecond, kMinute,   2 * kMinute,
                            5 * kMinute, 10 * kMinute, 30 * kMinute, kHour,        2 * kHour,    6 * kHour, 12 * kHour};

/// The greatest of 1, 2, 5, 10 and so on that is not above the value, or 1.
double round_down(double value) {
    double step = 1;
    while (round_step(step * 1.5) <= value) {
        step = round_step(step * 1.5);
    }
    return step;
}

/// The place value of the first digit.
double leading_unit(double value) {
    double unit = 1;
    while (unit * 10 <= value) {
        unit *= 10;
    }
    return unit;
}

Axis even_axis(std::string title, double low, double high, double step) {
    const int first = static_cast<int>(std::floor(low / step));
    const int last = std::max(static_cast<int>(std::ceil(high / step)), first + 1);
    Axis axis{.title = std::move(title), .low = first * step, .high = last * step};
    for (int i = first; i <= last; ++i) {
        axis.ticks.push_back({i * step, duration_text(i * step)});
    }
    return axis;
}

/// Past a minute, the larger units would give powers of ten awkward numbers.
std::string decade_label(double ns) {
    return ns < kMinute ? duration_text(ns) : fmt::format("{:g} s", ns / kSecond);
}

Axis log_latency_axis(const Extent& extent, int most_labels) {
    const bool reaches_zero = extent.lowest <= 0;
    const double least = std::isfinite(extent.lowest_positive) ? extent.lowest_positive : kMicrosecond;
    const double from = std::max(least * 0.95, 1.0);
    const double low = reaches_zero ? round_down(least / 2) : from - std::fmod(from, leading_unit(from));
    const double to = std::max(extent.highest * 1.05, low * 5);
    Axis axis{.title = "latency, logarithmic",
              .low = low,
              .high = std::ceil(to / leading_unit(to)) * leading_unit(to),
              .logarithmic = true};
    const double decades = std::log10(axis.high / axis.low);
    const bool label_between = 3 * decades <= most_labels;
    const int stride = static_cast<int>(std::ceil(decades / most_labels));
    for (int power = 0; std::pow(10, power) <= axis.high; ++power) {
        for (int digit = 1; digit <= (decades <= 6 ? 9 : 1); ++digit) {
            const double value = digit * std::pow(10, power);
            const bool labelled = digit == 1 ? power % stride == 0 : label_between && (digit == 2 || digit == 5);
            if (value >= axis.low && value <= axis.high) {
                const char* bound = reaches_zero && value == axis.low ? "≤" : "";
                axis.ticks.push_back({value, labelled ? bound + decade_label(value) : ""});
            }
        }
    }
    return axis;
}

std::string power_label(int power) {
    constexpr std::array kPrefixes{"", " k", " M", " G", " T", " P", " E"};
    return "1" + std::string(power % 3, '0') + kPrefixes.at(power / 3);
}

}  // namespace

double Axis::share(double value) const {
    value = std::clamp(value, low, high);
    return logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

void Extent::include(const Interval& interval) {
    const auto low = static_cast<double>(interval.low_ns);
    const double high = interval.high_ns == kUnbounded ? std::max<double>(low * 1.25, kMicrosecond)
                                                       : static_cast<double>(interval.high_ns);
    lowest = std::min(lowest, low);
    highest = std::max(highest, high);
    if (high > 0) {
        lowest_positive = std::min(lowest_positive, low > 0 ? low : high);
    }
}

double round_step(double value) {
    for (int power = 0;; ++power) {
        for (const int digit : {1, 2, 5}) {
            if (const double step = digit * std::pow(10, power); step >= value) {
                return step;
            }
        }
    }
}

Axis latency_axis(const Extent& extent, bool logarithmic, int most_labels) {
    if (logarithmic) {
        return log_latency_axis(extent, most_labels);
    }
    const double low = std::min(extent.lowest, 0.0);
    const double high = std::max(extent.highest * 1.02, 10.0);
    return even_axis("latency", low, high, round_step((high - low) / most_labels));
}

Axis count_axis(std::uint64_t largest) {
    // It starts below one, so that a single sample has a height.
    Axis axis{.title = "samples, logarithmic", .low = 0.4, .logarithmic = true};
    axis.high = std::max(static_cast<double>(largest) * 1.6, 10.0);
    for (int power = 0; std::pow(10, power) <= axis.high; ++power) {
        axis.ticks.push_back({std::pow(10, power), power_label(power)});
    }
    return axis;
}

Axis elapsed_axis(double length_ns) {
    const double least = length_ns / 12;
    const auto* known = std::ranges::find_if(kSteps, [&](std::int64_t ns) { return static_cast<double>(ns) >= least; });
    const double step = length_ns < kSecond     ? round_step(least)
                        : known == kSteps.end() ? round_step(least / kDay) * kDay
                                                : static_cast<double>(*known);
    Axis axis = even_axis("time into the run", 0, length_ns, step);
    axis.high = length_ns;
    std::erase_if(axis.ticks, [&](const Tick& tick) { return tick.value > length_ns; });
    if (step >= kSecond) {
        const auto [unit_ns, name] = step < kMinute ? std::pair(kSecond, "s")
                                     : step < kHour ? std::pair(kMinute, "min")
                                     : step < kDay  ? std::pair(kHour, "h")
                                                    : std::pair(kDay, "d");
        for (Tick& tick : axis.ticks) {
            tick.label = fmt::format("{:.0f} {}", tick.value / static_cast<double>(unit_ns), name);
        }
    }
    return axis;
}

Axis clock_axis(std::int64_t from_ns, std::int64_t to_ns) {
    Axis axis{.title = fmt::format("UTC, from {} to {}", format_time(from_ns), format_time(to_ns)),
              .high = static_cast<double>(std::max<std::int64_t>(to_ns - from_ns, 1))};
    const std::int64_t least_ns = (to_ns - from_ns) / 12;
    const auto* known = std::ranges::lower_bound(kSteps, least_ns);
    const std::int64_t step_ns = known == kSteps.end() ? kDay : *known;
    const std::int64_t days = least_ns <= 2 * kDay ? 1 + least_ns / (kDay + 1) : least_ns <= 7 * kDay ? 7 : 14;
    const std::int64_t months = least_ns <= 14 * kDay    ? 0
                                : least_ns <= 120 * kDay ? 1 + least_ns / (31 * kDay)
                                                         : 12 * (1 + least_ns / (366 * kDay));
    for (std::int64_t at_ns = from_ns + floor_mod(-from_ns, step_ns); at_ns <= to_ns; at_ns += step_ns) {
        const time_t seconds = at_ns / kSecond;
        std::tm date{};
        gmtime_r(&seconds, &date);
        // Weeks start on Mondays, such as 1970-01-05.
        if (months > 0 ? date.tm_mday == 1 && (date.tm_year * 12 + date.tm_mon) % months == 0
                       : (at_ns / kDay - 4) % days == 0) {
            const std::string text = format_time(at_ns);
            axis.ticks.push_back({static_cast<double>(at_ns - from_ns), months > 0          ? text.substr(0, 7)
                                                                        : step_ns < kMinute ? text.substr(11, 8)
                                                                        : at_ns % kDay == 0 ? text.substr(5, 5)
                                                                                            : text.substr(11, 5)});
        }
    }
    return axis;
}

}  // namespace bc635::plots
