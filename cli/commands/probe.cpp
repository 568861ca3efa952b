#include "cli/commands/probe.hpp"

#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/run_watch.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

class TerminalProbeWatch final : public ProbeWatch {
public:
    explicit TerminalProbeWatch(RunOutput& output) : output_(output) {}

    void begin(std::string_view what, const std::vector<std::string>& warnings) override {
        announce(what);
        std::ranges::for_each(warnings, warn);
    }
    bool wait(std::int64_t timeout_ns) override {
        cut_short_ = stop_.wait(std::max<std::int64_t>(timeout_ns, 0));
        return cut_short_;
    }
    void progress(std::string_view text) override { line_.show(text); }
    void offer(const std::function<Result()>& so_far) override {
        const auto unfinished = [&] {
            Result result = so_far();
            result.complete = false;
            return result;
        };
        if (const auto warning = output_.keep_current(unfinished)) {
            line_.show("");
            warn(*warning);
        }
    }

    /// Adds what happened to the process during the run.
    void annotate(Result& result) {
        result.complete = result.complete && !cut_short_;
        stop_.note_suspension(result);
    }

private:
    RunOutput& output_;
    bool cut_short_ = false;
    StopRequest stop_;
    ProgressLine line_;
};

struct ProbeArguments {
    ProbeOptions options;
    Path output;
    ResultStyle style;
};

Setting probe_duration_setting(std::int64_t& duration_ns) {
    return {
        "duration", "DURATION", "How long to run in all, from 100ms; " + format_duration(duration_ns) + " by default",
        [&duration_ns](std::string_view text) { duration_ns = parse_duration(text, 100 * kMillisecond, 365 * kDay); }};
}

std::vector<Setting> probe_measure_settings(MeasureOptions& options, std::vector<std::string> names) {
    names.insert(names.end(), {"cpus", "priority", "idle-limit", "label", "strict"});
    std::vector<Setting> settings = measure_settings(options);
    std::erase_if(settings, [&](const Setting& setting) { return std::ranges::count(names, setting.name) == 0; });
    return settings;
}

/// The progress line is erased before the result is printed.
Result run_watched(const Probe& probe, const ProbeOptions& options, RunOutput& output) {
    TerminalProbeWatch watch(output);
    Result result = probe.run(options, watch);
    watch.annotate(result);
    return result;
}

Command command_for_probe(const Context& context, const Probe& probe) {
    const auto arguments = std::make_shared<ProbeArguments>();
    arguments->options.duration_ns = probe.default_duration_ns;
    Command command{.name = probe.name, .help = probe.help, .settings = probe.settings};
    append(command.settings,
           {probe_duration_setting(arguments->options.duration_ns), output_setting(arguments->output)});
    append(command.settings, probe_measure_settings(arguments->options.measure, probe.measure_flags));
    append(command.settings, result_style_settings(arguments->style));
    command.run = [&context, arguments, probe] {
        RunOutput output(arguments->output);
        output.deliver(context, run_watched(probe, arguments->options, output), arguments->style);
        return kExitDone;
    };
    return command;
}

}  // namespace

Command probe_command(const Context& context) {
    // Each has a file of its own, probe_NAME.cpp.
    const std::vector<Probe> probes{noise_probe(), cache_probe(), switch_probe(), timers_probe()};
    Command command{.name = "probe", .help = "Run an experiment; Ctrl-C ends it and keeps the result"};
    for (const Probe& probe : probes) {
        command.subcommands.push_back(command_for_probe(context, probe));
    }
    return command;
}

}  // namespace bc635::cli
