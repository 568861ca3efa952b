#include "cli/experiment/experiment.hpp"

#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/gate_flags.hpp"
#include "cli/common/output_folder.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

constexpr std::size_t kMostCases = 32;
constexpr std::size_t kLongestCaseName = 64;

/// The flags write to `current`: first what all cases have, and then each case in turn.
struct ExperimentArguments {
    Experiment experiment;
    Case current{.plan = {.duration_ns = kSecond}};
    Case common;
    std::int64_t settle_ns = 100 * kMillisecond;
    Judging judging;

    void close_case() {
        if (current.name.empty()) {
            common = current;
            return;
        }
        current.setup = current.setup.empty() ? common.setup : current.setup;
        current.plan.load = current.plan.load.empty() ? common.plan.load : current.plan.load;
        std::string& label = current.plan.options.label;
        label = label.empty() ? current.name : label;
        experiment.cases.push_back(current);
    }

    void open_case(std::string_view name) {
        close_case();
        const auto is_plain = [](unsigned char c) {
            return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '=' || c == '+';
        };
        if (name.empty() || name.size() > kLongestCaseName || name[0] == '.' || name[0] == '-' ||
            !std::ranges::all_of(name, is_plain)) {
            throw bad_input(
                "{} cannot name a folder; use up to {} letters, digits and . _ - + =, not starting with . or -",
                quote(name), kLongestCaseName);
        }
        if (std::ranges::count(experiment.cases, name, &Case::name) > 0) {
            throw bad_input("there are two cases called {}", quote(name));
        }
        if (experiment.cases.size() == kMostCases) {
            throw bad_input("an experiment has at most {} cases", kMostCases);
        }
        current = common;
        current.name = name;
        current.setup.clear();
        current.plan.load.clear();
    }
};

std::vector<Setting> experiment_settings(ExperimentArguments& arguments) {
    using Text = std::string_view;
    Experiment& experiment = arguments.experiment;
    std::vector<Setting> settings{
        {"case", "NAME", "Starts a case, to which the measuring flags after it belong. The first is the baseline",
         [&](Text text) { arguments.open_case(text); }, Setting::Kind::kGroup},
        shell_command_setting("setup", "A shell command to run before each round of the case", arguments.current.setup),
        {"rounds", "N", "How often to measure each case; 10 by default",
         [&](Text text) { experiment.rounds = parse_integer(text, 1, kMostRounds); }},
        {"settle", "DURATION", "The wait after the setup and the load's start; 100ms by default",
         [&](Text text) { arguments.settle_ns = parse_duration(text, 0, kHour); }},
        output_folder_setting("experiment", "the rounds", experiment.folder)};
    append(settings, run_plan_settings(arguments.current.plan, "The length of one round; 1s by default"));
    append(settings, judging_settings(arguments.judging));
    return settings;
}

int run_and_judge(const Context& context, ExperimentArguments& arguments) {
    arguments.close_case();
    Experiment& experiment = arguments.experiment;
    if (experiment.cases.size() < 2) {
        throw bad_input("give two cases or more, as in: --case quiet --case busy --load 'stress-ng --cpu 4'");
    }
    std::vector<std::string> sides;
    std::int64_t round_ns = 0;
    for (Case& one : experiment.cases) {
        one.plan.settle_ns = arguments.settle_ns;
        round_ns += std::min(one.plan.duration_ns.value_or(0) + arguments.settle_ns, kDay);
        sides.push_back(experiment.folder / one.name);
    }
    announce(fmt::format("measuring {} cases for about {} x {}, into {}", sides.size(), experiment.rounds,
                         format_duration(round_ns), quote(experiment.folder.native())));
    if (experiment.rounds < fewest_rounds(true)) {
        warn(fmt::format("fewer than {} rounds cannot tell a change from chance, unless it is huge",
                         fewest_rounds(true)));
    }
    run_experiment(experiment, [&] {
        const std::vector<NamedResult> runs = read_result_arguments(context, sides);
        for (const Comparison& comparison : compare(runs, arguments.judging.options)) {
            if (comparison.judgement.unlike) {
                warn(comparison.judgement.reason);
            }
        }
    });
    return print_comparison(context, sides, arguments.judging);
}

}  // namespace

Command experiment_command(const Context& context) {
    const auto arguments = std::make_shared<ExperimentArguments>();
    return {.name = "experiment",
            .help = "Find out whether a change helps: measure cases in alternating rounds, and judge them",
            .examples = {"bc635ctl experiment --case idle --case busy --load 'stress-ng --cpu 4'",
                         "bc635ctl experiment --case alone --device 03:01.0 --case shared --device 03:02.0"},
            .settings = experiment_settings(*arguments),
            .run = [&context, arguments] { return run_and_judge(context, *arguments); }};
}

}  // namespace bc635::cli
