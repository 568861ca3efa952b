#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/result_output.hpp"

namespace bc635::cli {

Command show_command(const Context& context) {
    struct Arguments {
        std::string result;
        ResultStyle style;
    };
    const auto arguments = std::make_shared<Arguments>();
    Command command{.name = "show",
                    .help = "Print one result",
                    .settings = {argument_setting("RESULT", kResultArgumentHelp, arguments->result)}};
    append(command.settings, result_style_settings(arguments->style));
    command.run = [&context, arguments] {
        print_result(context, read_result_argument(context, arguments->result), arguments->style);
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
