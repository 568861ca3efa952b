#include "engine/capture/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

const char* capture_state(const CaptureProgress& progress) {
    if (progress.finished) {
        return "stopped";
    }
    if (!progress.link_fault.empty()) {
        return "interface down";
    }
    return progress.write_fault.empty() ? "capturing" : "cannot write";
}

Value capture_gaps(const CaptureProgress& progress) {
    Value gaps = Value::Array{};
    const auto add = [&](const CaptureGap& gap) {
        gaps.push(Value::Object{{"start", format_precise_time(gap.start_ns)},
                                {"end", gap.end_ns ? Value(format_precise_time(*gap.end_ns)) : Value()},
                                {"reason", gap.reason}});
    };
    std::ranges::for_each(progress.gaps, add);
    if (progress.open_gap) {
        add(*progress.open_gap);
    }
    return gaps;
}

}  // namespace

Value progress_to_value(const TapOptions& options, const CaptureProgress& progress) {
    const CaptureTotals& totals = progress.totals;
    const bc635_time& clock = progress.latest.card;
    return Value::Object{
        {"interface", options.interface},
        {"filter", unless_empty(options.filter)},
        {"state", capture_state(progress)},
        {"error", unless_empty(progress.write_fault.empty() ? progress.link_fault : progress.write_fault)},
        {"received", totals.received()},
        {"written", totals.written},
        {"dropped", totals.dropped()},
        {"dropped_by_kernel", totals.dropped_by_kernel},
        {"unwritten", totals.unwritten},
        {"dropped_by_interface", totals.dropped_by_interface},
        {"outages", progress.outages},
        {"gaps", capture_gaps(progress)},
        {"out_of_order", progress.out_of_order},
        {"stale_stamps", progress.stale_stamps},
        {"stamps", stamps_name(options.stamps)},
        {"without_hardware_stamp",
         options.stamps == Stamps::kHardware ? Value(progress.without_hardware_stamp) : Value()},
        {"bytes", totals.bytes},
        {"files", totals.files},
        {"deleted_files", totals.deleted.files},
        {"deleted_packets", totals.deleted.packets},
        {"file", unless_empty(progress.file)},
        {"duration_ns", progress.latest.monotonic_ns - progress.started.monotonic_ns},
        {"clock", bc635_source_name(clock.source)},
        {"clock_status", bc635_status_name(clock.status)},
        {"simulated", clock.source == BC635_SOURCE_SIMULATED},
    };
}

Result arrivals_result(const TapOptions& options, const CaptureProgress& progress, Series series) {
    const bc635_time& clock = progress.latest.card;
    series.name = "arrivals";
    series.stage = "gap";
    Result result{
        .kind = "arrivals",
        .label = options.interface,
        .source = "capture",
        .simulated = clock.source == BC635_SOURCE_SIMULATED,
        .started_unix_ns = progress.started.host_ns,
        .duration_ns = progress.latest.monotonic_ns - progress.started.monotonic_ns,
        .conditions = Value::Object{{"interface", options.interface},
                                    {"filter", unless_empty(options.filter)},
                                    {"stamps", stamps_name(options.stamps)},
                                    {"clock", bc635_source_name(clock.source)},
                                    {"clock_status", bc635_status_name(clock.status)}},
        .series = {std::move(series)},
        .figures = Value::Object{{"received", progress.totals.received()}, {"out_of_order", progress.out_of_order}}};
    if (progress.totals.dropped_by_kernel > 0) {
        result.warnings.push_back(fmt::format("the kernel dropped {} packets; the times around them are left out",
                                              format_count(progress.totals.dropped_by_kernel)));
    }
    return result;
}

std::string describe_gap(const CaptureGap& gap) {
    return fmt::format("packets may be missing from {} to {} ({})", format_precise_time(gap.start_ns),
                       gap.end_ns ? format_precise_time(*gap.end_ns) : "now", gap.reason);
}

std::string describe_totals(const CaptureTotals& totals) {
    return fmt::format("{} received, {} written, {} dropped", format_count(totals.received()),
                       format_count(totals.written), format_count(totals.dropped()));
}

}  // namespace bc635
