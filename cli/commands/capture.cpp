#include "engine/capture/capture.hpp"

#include <algorithm>
#include <csignal>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/stop_request.hpp"
#include "cli/common/terminal.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

struct CaptureArguments {
    TapOptions tap;
    std::string output;
    std::int64_t most_packets = kUnbounded;
    std::int64_t duration_ns = kUnbounded;
    MeasureOptions clock;
};

std::vector<Setting> capture_flags(CaptureArguments& arguments) {
    using Text = std::string_view;
    std::vector<Setting> settings = tap_settings(arguments.tap);
    append(settings,
           {{"write", "FILE", "The pcapng file, or - for standard output", [&](Text text) { arguments.output = text; },
             Setting::Kind::kValue, true, 'w'},
            {"count", "N", "Stop after this many packets",
             [&](Text text) { arguments.most_packets = parse_integer(text, 1, kUnbounded); }, Setting::Kind::kValue,
             false, 'c'},
            {"duration", "DURATION", "Stop after this long; until Ctrl-C by default",
             [&](Text text) { arguments.duration_ns = parse_duration(text, kMillisecond, 3650 * kDay); }},
            {"FILTER", "", "Which packets to keep, as for tcpdump",
             [&](Text text) { arguments.tap.filter.append(arguments.tap.filter.empty() ? "" : " ").append(text); },
             Setting::Kind::kArguments}});
    append(settings, source_settings(arguments.clock, "Take the time from this source, not from the daemon"));
    return settings;
}

/// The daemon's page, if one runs and the options name no source or device.
std::unique_ptr<ClockFeed> open_page_or_own_feed(const Path& run_folder, const MeasureOptions& options) {
    if (!options.names_source() && options.device.empty()) {
        try {
            std::unique_ptr<ClockFeed> page = open_page_feed(run_folder);
            if (page->model().at(now_ns(CLOCK_MONOTONIC_RAW)).status != BC635_STATUS_STALE) {
                return page;
            }
        } catch (const Error&) {
            // If a daemon whose page cannot be read has the card, opening the card will say so.
        }
    }
    return choose_source(options).open_clock(options);
}

void announce_capture(const TapOptions& options, const bc635_time& clock) {
    announce(fmt::format("capturing on {} with {} ({}){}", options.interface, describe_stamps(clock),
                         bc635_status_name(clock.status),
                         options.stamps == Stamps::kHardware ? ", from hardware stamps" : ""));
}

CaptureProgress run_capture(const Context& context, const CaptureArguments& arguments) {
    if ((arguments.clock.sim_offset_ns != 0 || arguments.clock.sim_drift_ppm != 0) &&
        !choose_source(arguments.clock).traits.simulated) {
        throw bad_input("--sim-offset and --sim-drift-ppm need --source sim");
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // A named pipe opens only once it has a reader, and Ctrl-C must work until then.
    CapturePlan plan{.options = arguments.tap,
                     .tap = std::make_unique<Tap>(arguments.tap),
                     .destination = std::make_unique<SingleFile>(arguments.output),
                     .most_packets = static_cast<std::uint64_t>(arguments.most_packets),
                     .ends_if_writing_fails = true,
                     .report = warn,
                     .report_gap = [](const CaptureGap& gap) { warn(describe_gap(gap)); }};
    StopRequest stop;
    const auto feed = open_page_or_own_feed(context.folders.run, arguments.clock);
    const auto capture = std::make_unique<Capture>(std::move(plan), *feed);
    capture->start();
    const CaptureInstant started = capture->progress().started;
    announce_capture(arguments.tap, started.card);

    const ProgressLine line;
    for (CaptureProgress progress; !(progress = capture->progress()).finished;) {
        line.show(describe_totals(progress.totals));
        const std::int64_t left_ns = arguments.duration_ns - (now_ns(CLOCK_MONOTONIC) - started.monotonic_ns);
        if (left_ns <= 0 || stop.wait(std::min(left_ns, 100 * kMillisecond))) {
            break;
        }
    }
    capture->stop();
    return capture->progress();
}

void report_capture(const Context& context, const CaptureArguments& arguments, const CaptureProgress& progress) {
    const Value totals = progress_to_value(arguments.tap, progress);
    if (!context.json) {
        announce(describe_totals(progress.totals) + (progress.reader_left ? "; the pipe's reader has left" : ""));
    } else if (arguments.output == "-") {
        announce(to_json(totals));
    } else {
        print_json(totals);
    }
    if (progress.totals.dropped_by_kernel > 0) {
        warn(fmt::format("the kernel dropped {} packets; raise --buffer above {}, or narrow the filter or --snaplen",
                         format_count(progress.totals.dropped_by_kernel), format_size(arguments.tap.buffer_bytes)));
    }
    for (const auto& [packets, what] :
         {std::pair{progress.totals.dropped_by_interface,
                    "were lost by the interface, before the filter; see 'ethtool -S'"},
          std::pair{progress.out_of_order, "are stamped before the one ahead of them; 'reordercap' sorts the file"},
          std::pair{progress.without_hardware_stamp, "have the kernel's stamp, as sent ones do; their comments say so"},
          std::pair{progress.stale_stamps, "were stamped while the clock was stale; their comments have the bounds"}}) {
        if (packets > 0) {
            warn(fmt::format("{} packets {}", format_count(packets), what));
        }
    }
    if (!progress.write_fault.empty()) {
        throw environment_error("{}; {} packets were saved", progress.write_fault,
                                format_count(progress.totals.written));
    }
}

}  // namespace

Command capture_command(const Context& context) {
    const auto arguments = std::make_shared<CaptureArguments>();
    return {.name = "capture",
            .help = "Write packets to a pcapng file, stamped with card time",
            .examples = {"bc635ctl capture -i eth0 -w ptp.pcapng -c 1000 udp port 319"},
            .settings = capture_flags(*arguments),
            .run = [&context, arguments] {
                report_capture(context, *arguments, run_capture(context, *arguments));
                return kExitDone;
            }};
}

}  // namespace bc635::cli
