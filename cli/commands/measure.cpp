#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/measuring_run.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/stop_at.hpp"
#include "cli/common/stop_request.hpp"
#include "cli/common/terminal.hpp"
#include "cli/cyclictest/flags.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"

namespace bc635::cli {
namespace {

struct MeasureArguments {
    RunPlan plan;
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

void announce_run(const Result& start, std::optional<std::int64_t> duration_ns) {
    announce(fmt::format(
        "measuring {}{} every {} on CPU {} {}", start.source, start.simulated == true ? " (simulated)" : "",
        format_duration(condition::kPeriod(start.conditions).value()), condition::kCpus(start.conditions).value(),
        duration_ns ? "for " + format_duration(*duration_ns) : "until Ctrl-C"));
}

/// The progress line is erased before the result is printed.
Result measure_on_terminal(const RunPlan& plan, RunOutput& output, bool& tripped, std::optional<Error>& failure) {
    StopRequest stop;
    const ProgressLine progress;
    std::size_t warned = 0;
    const auto show = [&](const Result& so_far) {
        for (; warned < so_far.warnings.size(); ++warned) {
            progress.show("");
            warn(so_far.warnings[warned]);
        }
        if (const auto warning = output.keep_current([&] { return so_far; })) {
            progress.show("");
            warn(*warning);
        }
        progress.show(describe_progress(so_far));
        return true;
    };
    return run_measurement(plan, stop,
                           {.started = [&](const Result& start) { announce_run(start, plan.duration_ns); },
                            .progressed = show,
                            .tick_ns = progress.visible() ? 250 * kMillisecond : kSecond,
                            .tripped =
                                [&](Result& result, const std::function<std::string()>& trace) {
                                    tripped = true;
                                    save_stopped_trace(plan.options, result, trace);
                                },
                            .failed = [&](const Error& error) { failure = error; }});
}

}  // namespace

Command measure_command(const Context& context) {
    const auto arguments = std::make_shared<MeasureArguments>();
    Command command{.name = "measure",
                    .help = "Measure interrupt latency without a daemon; Ctrl-C ends the run and keeps the result",
                    .examples = {"bc635ctl measure --duration 1m --spike 200us --output run.json",
                                 "bc635ctl measure --source sim --duration 5s"},
                    .settings = run_plan_settings(arguments->plan, "How long to measure; until Ctrl-C by default")};
    append(command.settings, stop_at_settings(arguments->plan.options));
    command.settings.push_back(output_setting(arguments->output));
    append(command.settings, result_style_settings(arguments->style));
    command.refuse_flag = [](std::string_view flag) {
        if (is_cyclictest_flag(flag)) {
            throw bad_input(
                "{} is a flag of cyclictest; give its flags to 'bc635ctl cyclictest', or see 'bc635ctl measure --help'",
                quote(flag));
        }
    };
    command.run = [&context, arguments] {
        prepare_stop_at(arguments->plan.options);
        RunOutput output(arguments->output);
        bool tripped = false;
        std::optional<Error> failure;
        const Result result = measure_on_terminal(arguments->plan, output, tripped, failure);
        output.deliver(context, result, arguments->style);
        if (failure) {
            throw Error(*failure);
        }
        if (arguments->plan.options.strict && load_ended_early(result)) {
            throw environment_error("--strict, and the load ended before the run; give one that lasts longer");
        }
        return tripped ? kExitCheckFailed : kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
