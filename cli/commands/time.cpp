#include <bc635/clock.hpp>

#include <fmt/core.h>

#include <memory>

#include "analysis/views/text_table.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "engine/clock/stamp_converter.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

struct TimeAndHost {
    Time time{};
    std::int64_t host_ns = 0;
};

/// The first read of a page is slow, so the host's clock is compared with the quickest of a few.
TimeAndHost time_from_page(const Path& run_folder) {
    const Clock clock(run_folder);
    TimeAndHost best;
    std::int64_t quickest_ns = INT64_MAX;
    for (int attempt = 0; attempt < 5; ++attempt) {
        const std::int64_t before_ns = now_ns(CLOCK_REALTIME);
        const Time time = clock.now();
        if (const std::int64_t took_ns = std::abs(now_ns(CLOCK_REALTIME) - before_ns); took_ns < quickest_ns) {
            best = {time, before_ns + took_ns / 2};
            quickest_ns = took_ns;
        }
    }
    return best;
}

TimeAndHost time_from_source(const MeasureOptions& options) {
    const ClockModel model = choose_source(options).open_clock(options)->model();
    const HostMoment now = HostMoment::read();
    return {model.at(now.raw_ns), now.real_ns};
}

std::string clock_time_text(const TimeAndHost& found) {
    const Time& time = found.time;
    const auto bound = [](std::uint64_t ns) {
        return ns > INT64_MAX ? "unknown" : "+/-" + format_duration(static_cast<std::int64_t>(ns));
    };
    const std::int64_t ahead_ns = time.unix_ns - found.host_ns;
    std::vector<TableRow> rows{{"source", time.source == BC635_SOURCE_HOST ? "the host's clock; no card is in use"
                                          : time.source == BC635_SOURCE_SIMULATED ? "a simulated card"
                                          : time.source == BC635_SOURCE_PTP       ? "a PTP clock"
                                                                                  : "the card"},
                               {"status", bc635_status_name(time.status)},
                               {"against the source", bound(time.error_ns)},
                               {"against UTC", bound(time.utc_error_ns)},
                               {"steps", std::to_string(time.step_count)}};
    if (time.source != BC635_SOURCE_HOST) {
        const std::int64_t apart_ns = std::abs(ahead_ns);
        rows.push_back({ahead_ns < 0 ? "behind the host" : "ahead of the host",
                        apart_ns < kMillisecond ? format_duration(apart_ns)
                                                : fmt::format("{}.{:09}s", apart_ns / kSecond, apart_ns % kSecond)});
    }
    if (time.leap != 0) {
        rows.push_back(
            {"leap second", fmt::format("{} at the end of the day", time.leap > 0 ? "inserted" : "deleted")});
    }
    return format_precise_time(time.unix_ns) + "\n\n" + format_table(rows, "l");
}

}  // namespace

Command time_command(const Context& context) {
    const auto options = std::make_shared<MeasureOptions>(MeasureOptions{.source = ""});
    Command command{.name = "time",
                    .help = "Print the time that the daemon gives to applications, with its error bounds",
                    .examples = {"bc635ctl time", "bc635ctl time --source sim"}};
    command.settings = source_settings(*options, "Take the time from this source, not from the daemon");
    command.run = [&context, options] {
        if (options->source.empty() && *options != MeasureOptions{.source = ""}) {
            throw bad_input(
                "--device, --reference-offset and the --sim flags go with --source; without it, the time is the "
                "daemon's");
        }
        const TimeAndHost found =
            options->source.empty() ? time_from_page(context.folders.run) : time_from_source(*options);
        print(context.json ? to_indented_json(
                                 time_to_value(found.time).set("host_offset_ns", found.time.unix_ns - found.host_ns))
                           : clock_time_text(found));
        if (found.time.status == BC635_STATUS_STALE) {
            throw environment_error("this time is stale: bc635d or its card has stopped; see 'bc635ctl status'");
        }
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
