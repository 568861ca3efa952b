#pragma once

#include <bc635/histogram.hpp>

#include <array>
#include <string_view>

namespace bc635 {

struct NamedQuantile {
    std::string_view name;
    Quantile quantile;
};

/// The percentiles that every result reports.
inline constexpr std::array<NamedQuantile, 5> kReportedQuantiles{{{"p50", {500'000'000}},
                                                                  {"p90", {900'000'000}},
                                                                  {"p99", {990'000'000}},
                                                                  {"p99.9", {999'000'000}},
                                                                  {"p99.99", {999'900'000}}}};

}  // namespace bc635
