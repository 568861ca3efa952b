#include "cli/commands/program.hpp"

#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/result_argument.hpp"

namespace bc635::cli {

Command client_program(Context& context) {
    Command program{.name = "bc635ctl",
                    .help =
                        "Measures latency, names the causes of spikes, and proves whether a change helped.\n"
                        "Each command's --help has its flags and an example.",
                    .examples = {"bc635ctl qualify --limit 200us --output fit", "bc635ctl spikes fit/idle.json"},
                    .settings = folder_settings(context.folders)};
    const auto add = [&](const char* heading, std::initializer_list<Command (*)(const Context&)> makers) {
        for (const auto make : makers) {
            program.subcommands.emplace_back(make(context)).heading = heading;
        }
    };
    add("Measure this machine",
        {qualify_command, measure_command, experiment_command, probe_command, cyclictest_command, doctor_command});
    add("Read and judge results", {show_command, spikes_command, check_command, compare_command, report_command});
    add("Ask the daemon, bc635d",
        {status_command, watch_command, histogram_command, history_command, save_command, reset_command, list_command});
    add("Use a card and its time", {cards_command, bind_card_command, card_command, time_command, capture_command});
    program.settings.push_back(switch_setting("json", "Print JSON", context.json));
    add_reading_flags(program, context.reading);
    add_measurement_flag(program, context.measurement);
    return program;
}

}  // namespace bc635::cli
