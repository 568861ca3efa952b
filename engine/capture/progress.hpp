#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <string>
#include <vector>

#include "engine/capture/options.hpp"
#include "engine/capture/writer.hpp"

namespace bc635 {

/// How far a capture has come.
struct CaptureProgress {
    CaptureTotals totals;
    std::uint64_t outages = 0;
    std::uint64_t out_of_order = 0;
    std::uint64_t stale_stamps = 0;
    std::uint64_t without_hardware_stamp = 0;
    std::vector<CaptureGap> gaps;  ///< The latest that have ended, oldest first.
    std::optional<CaptureGap> open_gap;
    std::int64_t accounted_until_ns = 0;  ///< The files hold or count every packet up to then, but for the gaps.
    std::optional<std::uint16_t> tap_group;
    std::string file;
    std::string link_fault;      ///< Why no packets can come, if none can.
    std::string write_fault;     ///< Why none can be written.
    std::string stamping_fault;  ///< Why some that are received lack the network card's stamp.
    bool reader_left = false;
    bool finished = false;
    CaptureInstant started;
    CaptureInstant latest;
};

/// For `status` and `--json`.
Value progress_to_value(const TapOptions& options, const CaptureProgress& progress);
/// A result of the kind "arrivals", with the one series of times between packets.
Result arrivals_result(const TapOptions& options, const CaptureProgress& progress, Series series);
/// "packets may be missing from TIME to TIME (crash)".
std::string describe_gap(const CaptureGap& gap);
/// "1,000 received, 990 written, 10 dropped".
std::string describe_totals(const CaptureTotals& totals);

}  // namespace bc635
