#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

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
    } else if (key == "surprises") {
        rows.push_back({indent + "bound exceeded", condition_text(key, value) + " times"});
    } else if (!value.is_null() && value != Value("")) {
        rows.push_back({indent + condition_name(key), condition_text(key, value)});
    }
}

std::string of_measurement(const Value& name) {
    return name.is_string() && !name.as_string().empty() ? " of " + printable(name.as_string()) : "";
}

std::string incident_line(const Value& incident) {
    return fmt::format("incident{}: {} since {}: {}", of_measurement(incident["measurement"]),
                       condition_text("kind", incident["kind"]), condition_text("start", incident["start"]),
                       condition_text("summary", incident["details"]["summary"]));
}

/// What fails the check: for the measurement that is named, or else for any.
std::vector<std::string> troubles_in(const Value& status, const std::string& chosen) {
    std::vector<std::string> troubles;
    if (status["incidents"].is_null()) {
        troubles.emplace_back("the running bc635d raises no incidents; restart it from this release");
    }
    const bool of_all = chosen.empty() && !status["measurements"].is_null();
    for (const Value& one : of_all ? status["measurements"].items() : Value::Array{status}) {
        // An application's loop is expected to run only if it is asked for by name.
        const bool may_rest = of_all && one["source"] == Value(kLoopSource) && one["state"] != Value("stalled") &&
                              one["state"] != Value("damaged");
        if (one["state"] != Value("measuring") && !may_rest) {
            troubles.push_back(fmt::format("nothing{} is measured; the state is {}", of_measurement(one["name"]),
                                           condition_text("state", one["state"])));
        }
    }
    for (const Value& incident : status["incidents"]["open"].items()) {
        if (chosen.empty() || incident["measurement"] == Value(chosen)) {
            troubles.push_back(incident_line(incident));
        }
    }
    return troubles;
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
            const bool has_lists = key == "incidents";
            add_status_rows(rows, "", key, has_lists ? Value(value).set("open", {}).set("totals", {}) : value);
        }
    }
    for (const Value& other : status["measurements"].items()) {
        if (other["name"] != status["measurement"]) {
            add_status_rows(rows, "", "measurement", Value(other).set("warnings", nullptr));
        }
    }
    std::string warnings;
    for (const Value& incident : status["incidents"]["open"].items()) {
        warnings += incident_line(incident) + '\n';
    }
    for (const Value& warning : status["warnings"].items()) {
        warnings += fmt::format("warning: {}\n", printable(warning.as_string()));
    }
    return headline + format_table(rows, "l") + (warnings.empty() ? "" : "\n") + warnings;
}

int run_status(const Context& context, bool checks) {
    Value status;
    try {
        status = live_client(context).status();
    } catch (const Error& error) {
        if (!checks || error.kind() != Error::Kind::kEnvironment) {
            throw;
        }
        warn(error.what());
        return kExitCheckFailed;
    }
    print(context.json ? to_indented_json(status) : status_text(status));
    const auto troubles = checks ? troubles_in(status, context.measurement) : std::vector<std::string>{};
    std::ranges::for_each(troubles, warn);
    return troubles.empty() ? kExitDone : kExitCheckFailed;
}

}  // namespace

Command status_command(const Context& context) {
    const auto checks = std::make_shared<bool>(false);
    return {.name = "status",
            .help = "Say what the daemon is doing",
            .examples = {"bc635ctl status --check"},
            .settings = {switch_setting("check", "Exit with status 1 while an incident is open or nothing is measured",
                                        *checks)},
            .run = [&context, checks] { return run_status(context, *checks); }};
}

}  // namespace bc635::cli
