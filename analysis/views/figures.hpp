#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <string>
#include <string_view>

/// How single figures are written for people. What is unknown is "-".
namespace bc635 {

/// "6-7us" with both edges, "7.1us" if they are one, and ">=250us" for a lower bound.
std::string format_interval(const std::optional<Interval>& interval);
/// "+4 to +6us".
std::string format_shift(const std::optional<Interval>& shift);
/// The count of samples, if it is known.
std::string format_samples(const Series& series);
/// The count of missed alarms, if it is known.
std::string format_missed(const Series& series, bool known);
/// A mean or a deviation.
std::string format_average(const std::optional<double>& ns);
/// A row's edge, exactly, in microseconds.
std::string format_edge(std::int64_t ns);

/// " on CPU 2", or nothing.
std::string on_cpu(std::optional<int> cpu);
/// "CPU 2", "T0 on CPU 2" or "T0 unpinned"; "column 1" if only its index among its like tells it from them.
std::string part_title(const Series& series, std::size_t index);

/// A condition's key in words: "due_uncertainty_ns" gives "due uncertainty". Both are printable.
std::string condition_name(std::string_view key);
/// Its value, as a duration if the key ends in "_ns".
std::string condition_text(std::string_view key, const Value& value);

}  // namespace bc635
