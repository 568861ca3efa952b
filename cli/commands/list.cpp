#include <bc635/client.hpp>

#include <fmt/core.h>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

TableRow saved_run_row(const Value& run) {
    const auto cell = [&](std::string_view key) { return run[key].is_null() ? "-" : condition_text(key, run[key]); };
    return {cell("name"),
            cell("started"),
            cell("duration_ns"),
            cell("source") + (run["simulated"] == Value(true) ? " (simulated)" : ""),
            cell("period_ns"),
            format_count(run["count"].as_integer()),
            format_count(run["missed"].as_integer()),
            cell("max_ns"),
            cell("slot"),
            cell("shared_with"),
            printable(run["label"].as_string())};
}

std::string saved_runs_text(const Value& runs) {
    std::vector<TableRow> rows{{"name", "started", "duration", "source", "period", "count", "missed", "max", "slot",
                                "IRQ shared with", "label"}};
    for (const Value& run : runs.items()) {
        if (run["error"].is_null()) {
            rows.push_back(saved_run_row(run));
        } else {
            warn(fmt::format("cannot read the run {}: {}", run["name"].as_string(), run["error"].as_string()));
        }
    }
    return rows.size() > 1 ? format_table(rows, "llrlrrrrl", 2) : "No saved runs. 'bc635ctl save NAME' makes one.\n";
}

}  // namespace

Command list_command(const Context& context) {
    Command command{.name = "list",
                    .help = "List the daemon's saved runs, with the devices that shared the card's IRQ",
                    .examples = {"bc635ctl list"}};
    command.run = [&context] {
        const Value runs = Client(context.folders.run).list();
        print(context.json ? to_indented_json(runs) : saved_runs_text(runs));
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
