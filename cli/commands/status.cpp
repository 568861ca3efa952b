#include <fmt/core.h>

#include <algorithm>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

/// Members are shown whatever their names, so that each service of the daemon appears without a change here.
void add_status_rows(std::vector<TableRow>& rows, const std::string& indent, std::string_view key, const Value& value) {
    if (value.is_object()) {
        rows.push_back({indent + condition_name(key), ""});
        for (const auto& [inner_key, inner] : value.members()) {
            add_status_rows(rows, indent + "  ", inner_key, inner);
        }
    } else if (value.is_integer() && (key == "count" || key == "missed")) {
        rows.push_back({indent + condition_name(key), format_count(value.as_integer())});
    } else if (!value.is_null() && value != Value("")) {
        rows.push_back({indent + condition_name(key), condition_text(key, value)});
    }
}

std::string status_text(const Value& status) {
    const auto text = [&](std::string_view key) { return condition_text(key, status[key]); };
    const std::string headline = fmt::format("bc635d {}, pid {}, up {}: {} on {}{}\n\n", text("version"),
                                             to_json(status["pid"]), text("uptime_ns"), text("state"), text("source"),
                                             status["simulated"] == Value(true) ? " (simulated)" : "");
    const std::vector<std::string_view> elsewhere{"version",   "pid",      "uptime_ns", "state",       "source",
                                                  "simulated", "protocol", "warnings",  "measurements"};
    std::vector<TableRow> rows;
    for (const auto& [key, value] : status.members()) {
        if (std::ranges::find(elsewhere, key) == elsewhere.end()) {
            add_status_rows(rows, "", key, value);
        }
    }
    for (const Value& other : status["measurements"].items()) {
        if (other["name"] != status["measurement"]) {
            add_status_rows(rows, "", "measurement", Value(other).set("warnings", nullptr));
        }
    }
    std::string warnings;
    for (const Value& warning : status["warnings"].items()) {
        warnings += fmt::format("warning: {}\n", printable(warning.as_string()));
    }
    return headline + format_table(rows, "l") + (warnings.empty() ? "" : "\n") + warnings;
}

}  // namespace

Command status_command(const Context& context) {
    Command command{.name = "status", .help = "Say what the daemon is doing"};
    command.run = [&context] {
        const Value status = live_client(context).status();
        print(context.json ? to_indented_json(status) : status_text(status));
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
