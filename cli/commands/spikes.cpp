#include <memory>
#include <optional>

#include "analysis/views/spike_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/history_link.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

struct SpikesArguments {
    std::string result = "live";
    HistoryQuery span;
    std::size_t top = kSpikesListed;
    bool folded = false;
    bool by_time = false;
};

int run_spikes(const Context& context, const SpikesArguments& arguments) {
    if (!context.measurement.empty() && arguments.result != "live") {
        throw bad_input("give --measurement or a RESULT, and not both");
    }
    if (arguments.folded ? context.json : arguments.by_time) {
        throw bad_input("--weight goes with --format folded, and --json does not");
    }
    const bool is_live = arguments.result == "live" || arguments.result.starts_with("live:");
    HistoryQuery span = arguments.span;
    if (is_live && arguments.result != "live") {
        span.measurement = arguments.result.substr(arguments.result.find(':') + 1);
    }
    if (!is_live && (span.last_ns || span.from_ns || span.to_ns)) {
        throw bad_input("only the daemon keeps a past; give --from, --to, --last or a RESULT");
    }
    const Result result =
        is_live ? live_or_past(context, span) : read_result_argument(context, arguments.result).result;
    for (const std::string& warning : result.warnings) {
        if (warning.starts_with("this covers only")) {
            warn(warning);
        }
    }
    if (context.json) {
        print_json(spike_report(result, arguments.top));
    } else if (arguments.folded) {
        if (const auto warning = no_causes_warning(result); warning || result.spikes.count() == 0) {
            warn(warning.value_or("no spikes were logged"));
        }
        print(folded_stacks(result, arguments.by_time));
    } else {
        print(format_spikes(result, arguments.top));
    }
    return kExitDone;
}

}  // namespace

Command spikes_command(const Context& context) {
    const auto arguments = std::make_shared<SpikesArguments>();
    Setting result = argument_setting("RESULT", std::string(kResultArgumentHelp) + " (the default)", arguments->result);
    result.required = false;
    const auto set_top = [arguments](std::string_view text) {
        arguments->top = parse_integer(text, 1, SpikeLog::kKept);
    };
    const auto set_format = [arguments](std::string_view text) {
        arguments->folded = parse_choice(text, {"text", "folded"}) == "folded";
    };
    const auto set_weight = [arguments](std::string_view text) {
        arguments->by_time = parse_choice(text, {"spikes", "time"}) == "time";
    };
    Command command{.name = "spikes",
                    .help = "List the worst and the latest samples above --spike, and rank their causes",
                    .examples = {"bc635ctl spikes run.json --top 3", "bc635ctl spikes --last 5m"},
                    .settings = {result,
                                 {"top", "N", "How many of each to list; 10 by default", set_top},
                                 {"format", "text|folded", "folded is for flame graph tools", set_format},
                                 {"weight", "spikes|time",
                                  "What a folded stack counts: spikes, or the ns that its cause took", set_weight},
                                 window_setting(arguments->span.last_ns)},
                    .run = [&context, arguments] { return run_spikes(context, *arguments); }};
    append(command.settings, span_settings(arguments->span));
    return command;
}

}  // namespace bc635::cli
