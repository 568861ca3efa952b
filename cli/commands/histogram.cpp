#include <memory>
#include <optional>

#include "cli/commands/commands.hpp"
#include "cli/common/history_link.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/result_output.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::cli {

Command histogram_command(const Context& context) {
    const auto style = std::make_shared<ResultStyle>();
    const auto interface = std::make_shared<std::optional<std::string>>();
    const auto span = std::make_shared<HistoryQuery>();
    Command command{.name = "histogram",
                    .help = "Print the daemon's live result, or a span of its history",
                    .examples = {"bc635ctl histogram --last 5m", "bc635ctl histogram --from -2h --to -1h"},
                    .settings = result_style_settings(*style)};
    command.settings.push_back({"interface", "IFACE", "Print the times between this captured interface's packets",
                                [interface](std::string_view text) { *interface = text; }});
    command.settings.push_back(window_setting(span->last_ns));
    append(command.settings, span_settings(*span));
    command.run = [&context, style, interface, span] {
        if (*interface && (span->last_ns || span->from_ns || span->to_ns || !context.measurement.empty())) {
            throw bad_input(
                "--interface names a capture, which takes neither --last nor --measurement, --from or --to");
        }
        const Value request = Value::Object{{"cmd", "histogram"}, {"interface", *interface}};
        print_result(context,
                     *interface ? result_from_value(Client(context.folders.run).request(request)["result"])
                                : live_or_past(context, *span),
                     *style);
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
