#include <memory>
#include <optional>

#include "analysis/views/spike_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/result_argument.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/spike_writer.hpp"

namespace bc635::cli {
namespace {

struct SpikesArguments {
    std::string result = "live";
    std::optional<std::int64_t> last_ns;
    std::size_t top = kSpikesListed;
};

int run_spikes(const Context& context, const SpikesArguments& arguments) {
    if (!context.measurement.empty() && arguments.result != "live") {
        throw bad_input("give --measurement or a RESULT, and not both");
    }
    const std::string name = context.measurement.empty() ? arguments.result : "live:" + context.measurement;
    const Result result = read_result_argument(context, name, arguments.last_ns).result;
    if (context.json) {
        print_json(spike_report(result, arguments.top));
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
    return {.name = "spikes",
            .help = "List the worst and the latest spikes, and rank their causes",
            .settings = {result,
                         {"top", "N", "How many of each to list; 10 by default", set_top},
                         window_setting(arguments->last_ns)},
            .run = [&context, arguments] { return run_spikes(context, *arguments); }};
}

}  // namespace bc635::cli
