#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/load.hpp"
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
    std::string load;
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

Setting load_setting(std::string& load) {
    const auto apply = [&load](std::string_view text) {
        constexpr std::size_t kLongestLoad = 16U << 10;
        if (trim(text).empty() || text.size() > kLongestLoad) {
            throw bad_input("give a shell command of up to 16 KiB, such as 'stress-ng --cpu 4'");
        }
        if (!load.empty()) {
            throw bad_input("give it once; join several commands as in 'first & second'");
        }
        load = text;
    };
    return {"load", "COMMAND", "A shell command to run beside the measurement, and to end with it", apply};
}

/// Records and announces it, once, if the load has ended by itself.
void note_early_end(BackgroundLoad& load, Result& result, const ProgressLine& progress) {
    const auto& end = load.early_end();
    if (end && result.conditions["load_ended_after_ns"].is_null()) {
        result.conditions.set("load_ended_after_ns", end->after_ns);
        result.warnings.push_back(describe_early_end(*end));
        progress.show("");
        warn(result.warnings.back());
    }
}

/// The session ends before the result is printed, which releases the card and the idle states.
Result run_measurement(const MeasureArguments& arguments) {
    StopRequest stop;
    std::optional<BackgroundLoad> load;
    if (!arguments.load.empty()) {
        load.emplace(arguments.load);
    }
    auto source = open_source(arguments.options);
    if (load) {
        load->start();
    }
    Session session(std::move(source), arguments.options, arguments.duration_ns);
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
        if (load) {
            note_early_end(*load, result, progress);
        }
        progress.show(describe_progress(result));
    }
    session.stop();
    result.merge(session.collect());
    if (load) {
        result.conditions.set("load", arguments.load);
        note_early_end(*load, result, progress);
        if (!load->stop()) {
            result.warnings.emplace_back("some of the load could not be ended, and may still run");
        }
    }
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
                        load_setting(arguments->load),
                        output_setting(arguments->output)};
    append(command.settings, measure_settings(arguments->options));
    append(command.settings, result_style_settings(arguments->style));
    command.run = [&context, arguments] {
        if (!arguments->options.period_ns && arguments->options.alarm != "pps") {
            arguments->options.period_ns = kMillisecond;
        }
        const Result result = run_measurement(*arguments);
        deliver_result(context, result, arguments->style, arguments->output);
        if (arguments->options.strict && !result.conditions["load_ended_after_ns"].is_null()) {
            throw environment_error("--strict, and the load ended before the run; give one that lasts longer");
        }
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
