#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/gate_flags.hpp"
#include "cli/common/result_argument.hpp"

namespace bc635::cli {

Command compare_command(const Context& context) {
    const auto results = std::make_shared<std::vector<std::string>>();
    const auto judging = std::make_shared<Judging>();
    Command command{.name = "compare",
                    .help = "Compare results with the first, and say whether they are better or worse",
                    .examples = {"bc635ctl compare before.json after.json",
                                 "bc635ctl compare old-runs new-runs --max-regression p99=10%"},
                    .settings = {results_setting(*results)},
                    .run = [&context, results, judging] { return print_comparison(context, *results, *judging); }};
    append(command.settings, judging_settings(*judging));
    return command;
}

}  // namespace bc635::cli
