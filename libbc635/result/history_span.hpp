// What the daemon's history holds. Times are on the wall clock.
#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bc635 {

/// Its measurement, kind and start identify it: recording it again replaces it.
struct Incident {
    std::string measurement;  ///< Empty for the only one, and for the whole daemon.
    std::string kind;         ///< limit, stall, crash, ...
    std::int64_t start_ns = 0;
    std::optional<std::int64_t> end_ns;  ///< Nothing while it is open. A stop or a crash ends it.
    std::optional<std::int64_t> max_ns;
    Value details = Value::Object{};

    bool operator==(const Incident&) const = default;
};

/// A time without samples, or without packets. Its measurement, capture and start identify it.
struct Gap {
    std::string measurement;
    std::int64_t start_ns = 0;
    std::optional<std::int64_t> end_ns;  ///< Nothing while it lasts.
    std::string reason;                  ///< stop, crash, suspend, reload_pause, ...
    std::string capture;                 ///< The capture's name, if it is one of a capture.

    bool operator==(const Gap&) const = default;
};

/// The quality of the time at one moment.
struct TimeReading {
    std::int64_t unix_ns = 0;
    Value figures = Value::Object{};

    bool operator==(const TimeReading&) const = default;
};

struct HistorySpan {
    std::string measurement;
    std::int64_t from_ns = 0;  ///< As asked; an open end is the first record, or now.
    std::int64_t to_ns = 0;
    Result result;  ///< With the events and the spikes.

    /// These overlap the span, and are in order of time. They are the measurement's, the daemon's and the captures';
    /// those of every measurement if none was named.
    std::vector<Incident> incidents;
    std::vector<Gap> gaps;
    std::vector<TimeReading> readings;  ///< Thinned out evenly to about 1000.

    /// Consecutive, each `column_ns` long from its `started_unix_ns`; the first and last are cut to the span. A
    /// column's `duration_ns` is what was measured in it; if nothing was, it has no series. Its series have exact
    /// counts and extremes, and 20 buckets to a decade.
    std::vector<Result> columns;
    std::int64_t column_ns = 0;

    std::vector<Result> days;  ///< Its whole days, counted from its start; at most 40, spread evenly.
};

}  // namespace bc635
