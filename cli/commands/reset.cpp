#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {

Command reset_command(const Context& context) {
    Command command{.name = "reset",
                    .help = "Start a new live result, and keep the old one as a saved run",
                    .examples = {"bc635ctl reset"}};
    command.run = [&context] {
        const std::string kept = live_client(context).reset();
        print(context.json   ? to_indented_json(Value::Object{{"saved_as", kept.empty() ? Value() : Value(kept)}})
                : kept.empty() ? "Started a new run. The old one had no samples.\n"
                             : fmt::format("Started a new run. The old one is saved as {}.\n", printable(kept)));
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
