// A question to the history and its answer, also as they cross the socket.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libbc635/base/lists.hpp"
#include "libbc635/result/history_span.hpp"

namespace bc635 {

inline constexpr int kMostColumns = 1000;

struct HistoryQuery {
    std::optional<std::string> measurement;  ///< The daemon's first by default.
    std::optional<std::int64_t> from_ns;     ///< The first record by default.
    std::optional<std::int64_t> to_ns;       ///< Now by default.
    /// In place of both: it reaches back at least this far, and so takes in the slice in which it starts.
    std::optional<std::int64_t> last_ns;
    int columns = 0;  ///< At most about this many; fewer where the slices are longer.
    bool days = false;
};

/// Reads a TIME: RFC 3339, a local "2026-01-31 09:00", or a duration before `present_ns` such as "-2h". Throws Error.
std::int64_t parse_moment(std::string_view text, std::int64_t present_ns);

/// The `history` request, whose reply has the span under "history".
Value to_request(const HistoryQuery& query);
/// Also reads a `histogram` or `spikes` request. Throws Error, naming the member.
HistoryQuery query_from_request(const Value& request, std::int64_t present_ns);

/// With `measurement`, `kind`, `start`, `end`, `max_ns` and `details`.
Value to_value(const Incident& incident);
/// With `measurement`, `start`, `end`, `reason` and, for a capture, `capture`.
Value to_value(const Gap& gap);
/// The figures, after `time`.
Value to_value(const TimeReading& reading);
Value to_value(const HistorySpan& span);
HistorySpan span_from_value(const Value& value);

/// Of incidents, gaps, readings or results.
template <typename Record>
Value array_of(const std::vector<Record>& records) {
    return mapped(records, [](const Record& record) { return to_value(record); });
}

}  // namespace bc635
