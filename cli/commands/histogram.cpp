#include <bc635/client.hpp>

#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/result_output.hpp"

namespace bc635::cli {

Command histogram_command(const Context& context) {
    const auto style = std::make_shared<ResultStyle>();
    return {"histogram", "Print the daemon's live result", result_style_settings(*style), [&context, style] {
                print_result(context, Client(context.folders.run).histogram(), *style);
                return kExitDone;
            }};
}

}  // namespace bc635::cli
