#include "analysis/views/time_quality_text.hpp"

#include <algorithm>

#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

TableRow clock_state_cells(const TimeReading& reading) {
    TableRow cells;
    for (const char* key : {"source", "status", "offset_matches", "chrony"}) {
        cells.push_back(reading.figures[key].is_string() ? printable(reading.figures[key].as_string()) : "-");
    }
    if (cells.back() != "-" && cells.back() != "sent" && cells.back() != "failed") {
        cells.back() = "withheld: " + cells.back();
    }
    return cells;
}

}  // namespace

std::string time_quality_text(const std::vector<TimeReading>& readings) {
    std::vector<TableRow> rows{{"first", "last", "card ahead", "to", "source", "status", "matches", "chrony"}};
    for (auto first = readings.begin(), end = first; first != readings.end(); first = end) {
        const TableRow state = clock_state_cells(*first);
        std::vector<std::int64_t> offsets_ns;
        for (; end != readings.end() && clock_state_cells(*end) == state; ++end) {
            if (const Value& offset = end->figures["host_offset_ns"]; offset.is_integer()) {
                offsets_ns.push_back(offset.as_integer());
            }
        }
        rows.push_back({format_time(first->unix_ns), format_time(std::prev(end)->unix_ns),
                        offsets_ns.empty() ? "-" : format_duration(std::ranges::min(offsets_ns)),
                        offsets_ns.empty() ? "-" : format_duration(std::ranges::max(offsets_ns))});
        rows.back().insert(rows.back().end(), state.begin(), state.end());
    }
    return readings.empty() ? "" : "\nCard time\n" + format_table(rows, "llrrl");
}

}  // namespace bc635
