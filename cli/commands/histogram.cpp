#include <memory>
#include <optional>

#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/result_output.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::cli {

Command histogram_command(const Context& context) {
    const auto style = std::make_shared<ResultStyle>();
    const auto interface = std::make_shared<std::optional<std::string>>();
    const auto last_ns = std::make_shared<std::optional<std::int64_t>>();
    Command command{"histogram", "Print the daemon's live result", result_style_settings(*style)};
    command.settings.push_back({"interface", "IFACE", "Print the times between this captured interface's packets",
                                [interface](std::string_view text) { *interface = text; }});
    command.settings.push_back(window_setting(*last_ns));
    command.run = [&context, style, interface, last_ns] {
        if (*interface && (*last_ns || !context.measurement.empty())) {
            throw bad_input("--interface names a capture, which takes neither --last nor --measurement");
        }
        Client client = live_client(context);
        const Value request = Value::Object{{"cmd", "histogram"}, {"interface", *interface}};
        print_result(
            context,
            *interface ? result_from_value(client.request(request)["result"]) : live_or_recent(client, *last_ns),
            *style);
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
