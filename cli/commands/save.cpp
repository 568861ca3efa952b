#include <fmt/core.h>

#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/terminal.hpp"

namespace bc635::cli {

Command save_command(const Context& context) {
    struct Arguments {
        std::string name;
        bool force = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    Command command{.name = "save",
                    .help = "Keep a copy of the daemon's live result",
                    .examples = {"bc635ctl save before-upgrade"}};
    command.settings = {argument_setting("NAME", "Letters, digits, '-', '_' and '.'", arguments->name),
                        switch_setting("force", "Replace a saved run of that name", arguments->force)};
    command.run = [&context, arguments] {
        live_client(context).save(arguments->name, arguments->force);
        print(context.json ? to_indented_json(Value::Object{{"saved_as", arguments->name}})
                           : fmt::format("Saved the live result as {}.\n", arguments->name));
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
