#include <bc635/client.hpp>

#include <memory>
#include <optional>

#include "cli/commands/commands.hpp"
#include "cli/common/result_output.hpp"

namespace bc635::cli {

Command histogram_command(const Context& context) {
    const auto style = std::make_shared<ResultStyle>();
    const auto interface = std::make_shared<std::optional<std::string>>();
    Command command{"histogram", "Print the daemon's live result", result_style_settings(*style)};
    command.settings.push_back({"interface", "IFACE", "Print the times between this captured interface's packets",
                                [interface](std::string_view text) { *interface = text; }});
    command.run = [&context, style, interface] {
        Client client(context.folders.run);
        const Value request = Value::Object{{"cmd", "histogram"}, {"interface", *interface}};
        print_result(context, *interface ? result_from_value(client.request(request)["result"]) : client.histogram(),
                     *style);
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
