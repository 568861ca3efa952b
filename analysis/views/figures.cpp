#include "analysis/views/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// The unit that all the numbers of one figure share.
class FigureUnit {
public:
    explicit FigureUnit(double largest_ns)
        : ns_(std::fabs(largest_ns) < kMillisecond   ? kMicrosecond
              : std::fabs(largest_ns) < 10 * kSecond ? kMillisecond
                                                     : kSecond) {}

    std::string number(double ns, int decimals = 3) const {
        return format_decimal(ns / static_cast<double>(ns_), decimals);
    }
    std::string signed_number(double ns) const { return (ns > 0 ? "+" : "") + number(ns); }
    const char* name() const { return ns_ == kMicrosecond ? "us" : ns_ == kMillisecond ? "ms" : "s"; }

private:
    std::int64_t ns_;
};

std::string format_signed(std::int64_t ns) {
    const FigureUnit unit(ns);
    return unit.signed_number(ns) + unit.name();
}

}  // namespace

std::string format_interval(const std::optional<Interval>& interval) {
    if (!interval) {
        return "-";
    }
    const FigureUnit unit(interval->low_ns);
    const std::string low = unit.number(interval->low_ns);
    if (interval->high_ns == kUnbounded) {
        return fmt::format(">={}{}", low, unit.name());
    }
    const std::string high = unit.number(interval->high_ns);
    return low == high ? low + unit.name()
                       : fmt::format("{}{}{}{}", low, interval->low_ns < 0 ? " to " : "-", high, unit.name());
}

std::string format_shift(const std::optional<Interval>& shift) {
    if (!shift || (shift->low_ns == -kUnbounded && shift->high_ns == kUnbounded)) {
        return "-";
    }
    if (shift->high_ns == kUnbounded) {
        return ">=" + format_signed(shift->low_ns);
    }
    if (shift->low_ns == -kUnbounded) {
        return "<=" + format_signed(shift->high_ns);
    }
    const FigureUnit unit(std::max(std::abs(shift->low_ns), std::abs(shift->high_ns)));
    const std::string low = unit.signed_number(shift->low_ns);
    const std::string high = unit.signed_number(shift->high_ns);
    return low == high ? low + unit.name() : fmt::format("{} to {}{}", low, high, unit.name());
}

std::string format_samples(const Series& series) {
    return series.is_counted() ? format_count(series.count()) : "-";
}

std::string format_missed(const Series& series, bool known) {
    return known ? format_count(series.missed) : "-";
}

std::string format_average(const std::optional<double>& ns) {
    if (!ns) {
        return "-";
    }
    const FigureUnit unit(*ns);
    return unit.number(*ns, 2) + unit.name();
}

std::string format_edge(std::int64_t ns) {
    if (ns == kUnbounded) {
        return std::string(kNoEdge);
    }
    const std::int64_t size = std::abs(ns);
    const std::string fraction = format_decimal(static_cast<double>(size % kMicrosecond) / kMicrosecond, 3);
    return fmt::format("{}{}{}us", ns < 0 ? "-" : "", size / kMicrosecond, fraction.substr(1));
}

std::string on_cpu(std::optional<int> cpu) {
    return cpu ? fmt::format(" on CPU {}", *cpu) : "";
}

std::string part_title(const Series& series, std::size_t index) {
    const std::string cpu = series.cpu ? fmt::format("CPU {}", *series.cpu) : "";
    if (series.thread) {
        return fmt::format("T{} {}", series.thread->number, series.cpu ? "on " + cpu : "unpinned");
    }
    return series.cpu ? cpu : fmt::format("column {}", index + 1);
}

std::string condition_name(std::string_view key) {
    if (const Condition* declared = find_condition(key)) {
        return std::string(declared->text);
    }
    std::string name = printable(key.ends_with("_ns") ? key.substr(0, key.size() - 3) : key);
    std::ranges::replace(name, '_', ' ');
    std::ranges::replace(name, '.', ' ');
    return name;
}

std::string condition_text(std::string_view key, const Value& value) {
    if (value.is_null()) {
        return "-";
    }
    if (value.is_bool()) {
        return value.as_bool() ? "yes" : "no";
    }
    const Condition* declared = find_condition(key);
    if (value.is_string()) {
        const bool is_list = declared != nullptr && declared->type == Condition::Type::kList;
        return is_list && value.as_string().empty() ? "none" : printable(value.as_string());
    }
    const bool is_duration = declared != nullptr ? declared->type == Condition::Type::kDuration : key.ends_with("_ns");
    if (value.is_number() && is_duration && std::fabs(value.as_number()) < kLargestValueNs) {
        return format_duration(std::llround(value.as_number()));
    }
    if (value.is_array()) {
        const auto items = mapped(value.items(), std::bind_front(condition_text, key));
        return items.empty() ? "none" : join(items, ",");
    }
    return to_json(value);
}

}  // namespace bc635
