#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/gate_flags.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/result_output.hpp"
#include "libbc635/judge/comparison.hpp"
#include "libbc635/views/comparison_text.hpp"
#include "libbc635/views/gate_text.hpp"

namespace bc635::cli {
namespace {

struct CompareArguments {
    std::vector<std::string> results;
    CompareOptions options;
    std::vector<GateLimit> limits;
    ResultStyle style;
};

int run_compare(const Context& context, const CompareArguments& arguments) {
    const std::vector<NamedResult> runs = read_result_arguments(context, arguments.results);
    const std::vector<Comparison> comparisons = compare(runs, arguments.options);
    std::optional<Gate> gate;
    if (!arguments.limits.empty()) {
        gate = check_regressions(comparisons, arguments.limits);
    }
    if (context.json) {
        print_json(to_value(comparisons).set("gate", gate ? to_value(*gate) : Value()));
    } else {
        print(format_comparisons(comparisons, text_layout(arguments.style)) + (gate ? '\n' + format_gate(*gate) : ""));
    }
    return gate ? exit_status_of(*gate) : kExitDone;
}

}  // namespace

Command compare_command(const Context& context) {
    const auto arguments = std::make_shared<CompareArguments>();
    return {
        .name = "compare",
        .help = "Compare results with the first, which is the baseline",
        .settings =
            {results_setting(arguments->results),
             series_setting(
                 "Only these series; any part may be left out. Give it twice to compare one series with another",
                 arguments->options.series),
             limits_setting("max-regression",
                            "Exit with status 1 if a figure may have risen by more, such as p99=10% or max=20us",
                            LimitOn::kRise, arguments->limits),
             switch_setting("force", "Give a verdict although period, stage or simulation differs",
                            arguments->options.force),
             buckets_setting(arguments->style)},
        .run = [&context, arguments] { return run_compare(context, *arguments); },
    };
}

}  // namespace bc635::cli
