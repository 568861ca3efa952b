#include <exception>

#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/result_argument.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"

namespace {

using namespace bc635;
using namespace bc635::cli;

int run(const std::vector<std::string>& arguments) {
    register_sources(list_sources());
    Context context;
    Command program{.name = "bc635ctl",
                    .help = "Measures interrupt latency, asks bc635d, and shows and compares results.",
                    .settings = folder_settings(context.folders),
                    .subcommands = {
                        measure_command(context),   experiment_command(context), status_command(context),
                        histogram_command(context), watch_command(context),      spikes_command(context),
                        save_command(context),      reset_command(context),      list_command(context),
                        show_command(context),      check_command(context),      compare_command(context),
                        capture_command(context),   report_command(context),     cards_command(context),
                        bind_card_command(context), card_command(context),       time_command(context),
                        doctor_command(context),    probe_command(context),      history_command(context),
                        qualify_command(context),   cyclictest_command(context),
                    }};
    program.settings.push_back(switch_setting("json", "Print JSON", context.json));
    add_reading_flags(program, context.reading);
    add_measurement_flag(program, context.measurement);
    const Command* command = parse_command_line(program, arguments);
    return command == nullptr ? kExitDone : command->run();
}

}  // namespace

int main(int argc, char** argv) {
    try {
        std::vector<std::string> arguments(argv + 1, argv + argc);
        if (std::string_view(argv[0]).ends_with("cyclictest")) {  // Started through its link, bc635-cyclictest.
            arguments.insert(arguments.begin(), "cyclictest");
        }
        return run(arguments);
    } catch (const std::exception& failure) {
        return report_failure("bc635ctl: ", failure);
    }
}
