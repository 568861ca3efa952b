#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

/// A bound on one figure of a series, or on its rise: "p99=50us", "max=10%", "missed=0".
struct GateLimit {
    enum class Figure { kPercentile, kMaximum, kMean, kMissed };

    std::string text;  ///< As the user wrote it.
    std::string name;  ///< The part before the equals sign, in its usual spelling.
    Figure figure = Figure::kMaximum;
    Quantile quantile;
    std::int64_t amount = 0;  ///< Nanoseconds or alarms; billionths if it is a share.
    bool is_share = false;

    /// The amount itself, or its share of the whole, rounded down.
    std::int64_t allowance(std::int64_t whole) const;
};

enum class LimitOn { kFigure, kRise };

/// Reads one limit, or several with commas between them. Throws Error, with an example.
std::vector<GateLimit> parse_limits(std::string_view text, LimitOn subject);

/// What the data says about a figure.
struct KnownFigure {
    std::optional<Interval> range;  ///< The least and the most that it can be; nothing if it is unknown.
    std::string doubt;              ///< Why it is not known more exactly.
};

/// Missed alarms count at their own lateness, and those of unknown latency may have had any. `things` is what
/// the doubt calls them.
KnownFigure figure_of(const GateLimit& limit, const Series& series, bool missed_is_known = true,
                      std::string_view things = "alarms");

}  // namespace bc635
