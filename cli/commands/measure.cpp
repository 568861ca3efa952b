#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/run_watch.hpp"
#include "driver/sources/open_source.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/measure/session.hpp"
#include "libbc635/system/cpus.hpp"

namespace bc635::cli {
namespace {

struct MeasureArguments {
    MeasureOptions options{.idle_limit_ns = 0};
    std::optional<std::int64_t> duration_ns;
    Path output;
    ResultStyle style;
};

/// Of the last stage, over all CPUs.
std::string describe_progress(const Result& result) {
    std::uint64_t count = 0;
    std::uint64_t missed = 0;
    std::int64_t max_ns = 0;
    for (const Series& series : result.series) {
        if (series.stage == result.series.back().stage) {
            count += series.count();
            missed += series.missed;
            max_ns = std::max(max_ns, series.max_ns.value_or(0));
        }
    }
    return fmt::format("{}s: {} samples, {} missed, max {}", result.duration_ns.value_or(0) / kSecond,
                       format_count(count), format_count(missed), format_duration(max_ns));
}

void announce_run(Session& session, const Result& result, std::optional<std::int64_t> duration_ns) {
    const SourceInfo& source = session.source().info();
    announce(fmt::format("measuring {}{} every {} on CPU {} {}", source.name, source.simulated ? " (simulated)" : "",
                         format_duration(source.period_ns), format_cpu_list(session.cpus()),
                         duration_ns ? "for " + format_duration(*duration_ns) : "until Ctrl-C"));
    for (const std::string& warning : result.warnings) {
        warn(warning);
    }
}

/// The session ends before the result is printed, which releases the card and the idle states.
Result run_measurement(const MeasureArguments& arguments) {
    StopRequest stop;
    Session session(open_source(arguments.options), arguments.options, arguments.duration_ns);
    avoid_cpus(session.cpus());
    Result result = session.collect();
    announce_run(session, result, arguments.duration_ns);

    const ProgressLine progress;
    const std::int64_t tick_ns = progress.visible() ? 250 * kMillisecond : kSecond;
    const auto next_wait_ns = [&] {
        const std::int64_t left_ns = arguments.duration_ns.value_or(kUnbounded) - result.duration_ns.value_or(0);
        return std::clamp(left_ns, 5 * kMillisecond, tick_ns);
    };
    while (!stop.wait(next_wait_ns()) && !session.finished()) {
        result.merge(session.collect());
        progress.show(describe_progress(result));
    }
    session.stop();
    result.merge(session.collect());
    return result;
}

}  // namespace

Command measure_command(const Context& context) {
    const auto arguments = std::make_shared<MeasureArguments>();
    Command command{.name = "measure", .help = "Measure without a daemon; Ctrl-C ends the run and keeps the result"};
    command.settings = {{"duration", "DURATION", "How long to measure; until Ctrl-C by default",
                         [arguments](std::string_view text) {
                             arguments->duration_ns = parse_duration(text, kMicrosecond, 3650 * kDay);
                         }},
                        output_setting(arguments->output)};
    append(command.settings, measure_settings(arguments->options));
    append(command.settings, result_style_settings(arguments->style));
    command.run = [&context, arguments] {
        if (!arguments->options.period_ns && arguments->options.alarm != "pps") {
            arguments->options.period_ns = kMillisecond;
        }
        deliver_result(context, run_measurement(*arguments), arguments->style, arguments->output);
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
