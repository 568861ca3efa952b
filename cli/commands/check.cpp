#include <memory>

#include "analysis/views/gate_text.hpp"
#include "analysis/views/header.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/gate_flags.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::cli {
namespace {

struct CheckArguments {
    std::string result;
    GateRules rules;
    std::vector<std::string> series;
};

int run_check(const Context& context, const CheckArguments& arguments) {
    if (arguments.rules.limits.empty()) {
        throw bad_input("give a limit, such as --limit p99=50us --limit max=1ms --limit missed=0");
    }
    const NamedResult run = read_result_argument(context, arguments.result);
    const Gate gate = check_limits(run, arguments.series, arguments.rules);
    if (context.json) {
        Value report = Value::Object{{"format", "bc635-check"}, {"version", 1}, {"result", run_value(run)}};
        print_json(report.update(to_value(gate)));
    } else {
        for (const std::string& warning : run.result.warnings) {
            warn(warning);
        }
        print(describe_run(run.result) + '\n' + simulated_notice(run.result) + incomplete_notice(run.result) + '\n' +
              format_gate(gate));
    }
    return exit_status_of(gate);
}

}  // namespace

Command check_command(const Context& context) {
    const auto arguments = std::make_shared<CheckArguments>();
    return {
        .name = "check",
        .help = "Exit with status 1 unless a result is proven to keep within limits",
        .examples = {"bc635ctl check run.json --limit p99=50us --limit max=1ms --limit missed=0"},
        .settings = {argument_setting("RESULT", kResultArgumentHelp, arguments->result),
                     limits_setting("limit", "Such as p99=50us, max=1ms, mean=10us, missed=0 or missed=0.1%",
                                    LimitOn::kFigure, arguments->rules.limits),
                     allow_partial_setting(arguments->rules),
                     series_setting("Only these series; any part may be left out", arguments->series)},
        .run = [&context, arguments] { return run_check(context, *arguments); },
    };
}

}  // namespace bc635::cli
