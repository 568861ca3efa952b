#include "engine/capture/clock_notes.hpp"

#include <fmt/core.h>

#include <array>

#include "libbc635/clock/model.hpp"

namespace bc635 {
namespace {

std::string bound_text(std::uint64_t ns) {
    return ns == BC635_ERROR_UNKNOWN ? "unknown" : std::to_string(ns);
}

}  // namespace

std::string describe_stamps(const bc635_time& time) {
    return std::array{"the host's clock, not a card's", "the bc635 card's clock", "a SIMULATED bc635 card's clock"}.at(
        time.source);
}

std::string clock_note(const bc635_time& time, std::int64_t host_ns) {
    return fmt::format(
        "bc635 clock={} scale=UTC status={} error_ns={} utc_error_ns={} host_offset_ns={} steps={} leap={}",
        bc635_source_name(time.source), bc635_status_name(time.status), bound_text(time.error_ns),
        bound_text(time.utc_error_ns), time.unix_ns - host_ns, time.step_count, int{time.leap});
}

std::string ClockNotes::renew(const bc635_time& time, std::int64_t host_ns) {
    noted_ = time;
    noted_->error_ns = add_bounds(time.error_ns, time.error_ns / 8);
    noted_->utc_error_ns = add_bounds(time.utc_error_ns, time.utc_error_ns / 8);
    noted_host_ns_ = host_ns;
    return clock_note(*noted_, host_ns);
}

}  // namespace bc635
