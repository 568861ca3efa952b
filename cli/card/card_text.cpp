#include "cli/card/card_text.hpp"

#include <fmt/core.h>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

std::string member(const Value& object, std::string_view key) {
    return condition_text(key, object[key]);
}

void add_rows(std::vector<TableRow>& rows, const Value& object, const std::string& prefix = "") {
    for (const auto& [key, value] : object.members()) {
        if (value.is_object()) {
            add_rows(rows, value, key == "conditions" ? "" : prefix + condition_name(key) + " ");
        } else if (key != "model" && key != "source" && key != "simulated") {
            rows.push_back({prefix + condition_name(key), condition_text(key, value)});
        }
    }
}

std::string rows_of(const Value& object, const Value& more = {}) {
    std::vector<TableRow> rows;
    add_rows(rows, object);
    add_rows(rows, more);
    return format_table(rows, "l");
}

}  // namespace

std::string card_title(const Value& report) {
    return fmt::format("{} through {}{}", member(report, "model"), member(report, "source"),
                       report["simulated"] == Value(true) ? " (simulated)" : "");
}

std::string card_info_text(const Value& info) {
    return card_title(info) + "\n\n" + rows_of(info);
}

std::string card_time_text(const Value& time) {
    const std::int64_t offset_ns = time["host_offset_ns"].as_integer();
    const bool bounded = !time["reference_error_ns"].is_null();
    return format_table(
        {{"time", member(time, "time")},
         {"card", card_title(time)},
         {"lock", member(time, "lock")},
         {"error", fmt::format("{} against the card's clock, {} against its reference", member(time, "error_ns"),
                               bounded ? member(time, "reference_error_ns") : "unknown")},
         {"host", fmt::format("{} {} the card, to within {}", format_duration(std::abs(offset_ns)),
                              offset_ns > 0 ? "behind" : "ahead of", member(time, "error_ns"))}},
        "l");
}

std::string card_settings_text(const Value& report) {
    std::vector<TableRow> rows;
    for (const Value& setting : report["settings"].items()) {
        rows.push_back({member(setting, "name"),
                        setting["value"].is_null() ? "(" + member(setting, "note") + ")" : member(setting, "value"),
                        member(setting, "help")});
    }
    return card_title(report) + "\n\n" + format_table(rows, "l");
}

std::string card_changes_text(const Value& report) {
    std::vector<TableRow> rows;
    for (const Value& change : report["changes"].items()) {
        const Value& outcome = change["outcome"];
        rows.push_back({member(change, "name"), member(change, "value"),
                        outcome == "changed" ? "changed from " + member(change, "before")
                        : outcome == "sent"  ? "sent; the card cannot confirm it"
                                             : "unchanged"});
    }
    return card_title(report) + "\n\n" + format_table(rows, "l");
}

std::string card_event_text(const Value& event) {
    return fmt::format("{}  +/-{}  {}  {}\n", member(event, "time"), member(event, "error_ns"), member(event, "lock"),
                       card_title(event));
}

std::string card_selftest_text(const Value& report) {
    std::vector<TableRow> rows;
    int failures = 0;
    for (const Value& check : report["checks"].items()) {
        const bool failed = check["verdict"] == "fail";
        failures += failed ? 1 : 0;
        rows.push_back({failed ? "FAIL" : member(check, "verdict"), member(check, "name"), member(check, "detail")});
    }
    const std::string verdict = report["interrupted"] == Value(true) ? "Interrupted"
                                : failures > 0                       ? fmt::format("{} failed", failures)
                                                                     : "No check failed";
    const std::string card = report["model"].is_null() ? "card that could not be opened"
                                                       : member(report, "generation") + " " + card_title(report);
    return fmt::format("bc635 {} self-test of a {}, {}\n\n{}\n{}\n{}. {}\n", member(report, "program"), card,
                       member(report, "started"), rows_of(report["conditions"], report["settings"]),
                       format_table(rows, "l"), verdict,
                       report["simulated"] == Value(true)
                           ? "This card is a model, so the report says nothing of real ones."
                           : "Please send the project the whole report: sudo bc635ctl card selftest --json");
}

}  // namespace bc635::cli
