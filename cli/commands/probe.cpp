#include <bc635/timers.h>

#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/stop_request.hpp"
#include "cli/common/terminal.hpp"
#include "engine/packets/packets.hpp"
#include "engine/probes/probe.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

/// One subcommand of `bc635ctl probe`, which adds the shared flags, the progress line and the output.
struct Probe {
    std::string name;
    std::string help;
    std::vector<std::string> examples;
    std::int64_t default_duration_ns = 0;    ///< 0 for no limit.
    std::vector<Setting> settings;           ///< Its own flags.
    std::vector<std::string> measure_flags;  ///< Those of `measure` that it takes beyond the shared ones.
    std::function<Result(const ProbeOptions&, ProbeWatch&)> run;
};

Probe noise_probe() {
    using Text = std::string_view;
    const auto noise = std::make_shared<NoiseOptions>();
    return {
        .name = "noise",
        .help = "The share of each CPU that a busy loop loses, and to whom",
        .examples = {"bc635ctl probe noise --cpus 1 --output noise.json"},
        .default_duration_ns = 10 * kSecond,
        .settings = {{"threshold", "DURATION", "The shortest gap that counts, from 50ns to 1s; 500ns by default",
                      [noise](Text text) { noise->threshold_ns = parse_duration(text, 50, kSecond); }},
                     {"project-hz", "N", "Also work out the loss with this many ticks a second, up to 100000",
                      [noise](Text text) { noise->project_hz = static_cast<int>(parse_integer(text, 0, 100'000)); }},
                     switch_setting("no-trace", "Only count interrupts; tracing lengthens each gap a little",
                                    noise->no_trace)},
        .run = [noise](const ProbeOptions& options, ProbeWatch& watch) { return probe_noise(options, *noise, watch); }};
}

Probe cache_probe() {
    const auto cache = std::make_shared<CacheOptions>();
    const auto set_size = [cache](std::string_view text) {
        cache->evicted_bytes = parse_size(text, 4U << 10, kMostEvictedBytes);
    };
    return {
        .name = "cache",
        .help = "Interrupt latency with warm caches and with cold",
        .examples = {"bc635ctl probe cache --cpus 1 --output cache.json"},
        .default_duration_ns = 20 * kSecond,
        .settings = {{"evict", "SIZE", "How much to read before a cold alarm; twice the largest cache by default",
                      set_size}},
        .measure_flags = {"source", "device", "alarm", "period", "phase", "sim-offset", "sim-drift-ppm",
                          "sim-neighbour", "sim-event"},
        .run = [cache](const ProbeOptions& options, ProbeWatch& watch) { return probe_cache(options, *cache, watch); }};
}

Probe switch_probe() {
    using Text = std::string_view;
    const auto ring = std::make_shared<SwitchOptions>();
    return {
        .name = "switch",
        .help = "The cost of a context switch by yield, futex and pipe",
        .examples = {"bc635ctl probe switch --tasks 8 --working-set 64K"},
        .default_duration_ns = 3 * kSecond,
        .settings = {{"tasks", "N", "How many tasks take turns, from 2 to 256; 2 by default",
                      [ring](Text text) { ring->tasks = static_cast<int>(parse_integer(text, 2, kMostSwitchTasks)); }},
                     switch_setting("processes", "Switch between processes, not threads", ring->processes),
                     {"working-set", "SIZE", "The memory that each task writes to in each turn, up to 64M",
                      [ring](Text text) { ring->working_set_bytes = parse_size(text, 0, kLargestWorkingSet); }}},
        .run = [ring](const ProbeOptions& options, ProbeWatch& watch) { return probe_switch(options, *ring, watch); }};
}

Probe timers_probe() {
    using Text = std::string_view;
    const auto own = std::make_shared<TimersProbeOptions>();
    return {
        .name = "timers",
        .help = "What many sleeping tasks cost an urgent one, and what timer slack and the timer service save",
        .examples = {"bc635ctl probe timers --timers 5000 --tolerance 10ms"},
        .default_duration_ns = 20 * kSecond,
        .settings = {{"timers", "N", "How many sleepers, up to 20000; 1000 by default",
                      [own](Text text) { own->sleepers = parse_integer(text, 1, 20'000); }},
                     {"timer-period", "DURATION", "How often each sleeper wakes, from 1ms to 1h; 100ms by default",
                      [own](Text text) {
                          own->sleeper_period_ns = parse_duration(text, BC635_TIMERS_MIN_PERIOD_NS, kHour);
                      }},
                     {"tolerance", "DURATION", "How late a sleeper may be in 'slack' and 'served'; 5ms by default",
                      [own](Text text) { own->tolerance_ns = parse_duration(text, 0, kSecond); }},
                     switch_setting("no-trace", "Do without the interrupts' spacing and duration, which take tracing",
                                    own->untraced)},
        .measure_flags = {"period"},
        .run = [own](const ProbeOptions& options, ProbeWatch& watch) { return probe_timers(options, *own, watch); },
    };
}

Probe packets_probe() {
    const auto own = std::make_shared<PacketOptions>();
    return {.name = "packets",
            .help = "How long a UDP packet takes to a waiting application, and a stream's losses and jitter",
            .examples = {"bc635ctl probe packets --port 6350 --period 1ms --spike 200us",
                         "bc635ctl probe packets --port 6350 --period 1ms --count 10000 --send 192.0.2.1"},
            .settings = packet_settings(*own),
            .measure_flags = {"spike"},
            .run = [own](const ProbeOptions& options, ProbeWatch& watch) {
                return (own->send_to ? send_packets : listen_for_packets)(options, *own, watch);
            }};
}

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
    void annotate(Result& result, bool has_duration) {
        result.complete = result.complete && !(cut_short_ && has_duration);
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
    const std::string usual = duration_ns > 0 ? format_duration(duration_ns) : "no limit";
    return {
        "duration", "DURATION", "How long to run in all, from 100ms; " + usual + " by default",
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
    watch.annotate(result, options.duration_ns > 0);
    return result;
}

Command command_for_probe(const Context& context, const Probe& probe) {
    const auto arguments = std::make_shared<ProbeArguments>();
    arguments->options.duration_ns = probe.default_duration_ns;
    Command command{.name = probe.name, .help = probe.help, .examples = probe.examples, .settings = probe.settings};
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
    const std::vector<Probe> probes{noise_probe(), cache_probe(), switch_probe(), timers_probe(), packets_probe()};
    return {.name = "probe",
            .help = "Measure one effect: CPU noise, cold caches, context switches, many timers or packets",
            .examples = {"bc635ctl probe noise --cpus 1"},
            .subcommands = mapped(probes, [&](const Probe& probe) { return command_for_probe(context, probe); })};
}

}  // namespace bc635::cli
