#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/html.hpp"
#include "analysis/report/markup.hpp"
#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/qualification_text.hpp"
#include "analysis/views/spike_text.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/culprits.hpp"

namespace bc635::plots {
namespace {

std::string_view tone_of_word(std::string_view word) {
    return word == "pass" || word == "ok"        ? "good"
           : word == "fail" || word == "problem" ? "bad"
           : word == "note"                      ? ""
                                                 : "warn";
}

std::string html_verdict(const Qualification& qualification) {
    const std::string_view verdict = name_of(qualification.gate.outcome());
    return fmt::format("<div id=\"verdict\" class=\"{}\"><b>{}</b><p>{}</p></div>\n", tone_of_word(verdict), verdict,
                       escape(explain_verdict(qualification)));
}

Table phase_table(const Qualification& qualification) {
    const std::vector<TableRow> rows = phase_rows(qualification);
    Table table{.id = "phases",
                .title = "Phases",
                .caption = "Each CPU is judged apart; these figures are of all together.",
                .headings = rows.front(),
                .text_columns = 3};
    for (const TableRow& cells : std::span(rows).subspan(1)) {
        Row& row = table.rows.emplace_back();
        for (const std::string& cell : cells) {
            row.cells.push_back({row.cells.size() < table.text_columns ? cell : typeset(cell)});
        }
        row.cells[1].tone = tone_of_word(cells[1]);
    }
    return table;
}

/// Only a limit on the maximum is a line that no sample may cross.
void mark_limits(Plot& plot, const Gate& gate) {
    const bool across = plot.id == "overlay";
    const Axis& axis = across ? plot.across : plot.up;
    for (const CheckedLimit& checked : gate.limits) {
        const auto ns = static_cast<double>(checked.limit.amount);
        if (checked.limit.figure != GateLimit::Figure::kMaximum || ns <= axis.low || ns >= axis.high) {
            continue;
        }
        const double left = plot.x(across ? ns : plot.across.low);
        const double top = across ? plot.top : plot.y(ns);
        plot.marks += svg_path("limit", fmt::format("M{} {}{}{}", pixels(left), pixels(top), across ? "V" : "H",
                                                    pixels(across ? plot.bottom() : plot.x(plot.across.high))));
        plot.marks += svg_text(left + 4, top + (across ? 14 : -4), R"(class="bad")", "limit");
    }
}

std::vector<ListedCulprit> culprits_by_phase(const Qualification& qualification) {
    std::vector<ListedCulprit> listed;
    for (const Culprit& culprit : gravest_culprits(qualification, kSpikesListed)) {
        std::vector<std::string> phases;
        for (const Phase& phase : qualification.phases) {
            const auto is_it = [&](const Culprit& other) { return same_culprit(culprit, other); };
            if (phase.result && std::ranges::any_of(phase.result->spikes.culprits, is_it)) {
                phases.push_back(phase.name);
            }
        }
        listed.push_back({culprit, &qualification.sum, join(phases, ", ")});
    }
    return listed;
}

Table doctor_table(const Qualification& qualification) {
    Table table{.id = "settings",
                .title = "The machine's settings",
                .caption = "As bc635ctl doctor found them.",
                .headings = {"topic", "level", "finding"},
                .text_columns = 3};
    for (const Value& finding : qualification.findings.items()) {
        const std::string& level = finding["level"].as_string();
        table.rows.push_back(
            {{{finding["topic"].as_string() + (finding["card"].is_string() ? ", " + finding["card"].as_string() : "")},
              {level, tone_of_word(level)},
              {finding["text"].as_string()}}});
    }
    return table;
}

Table remedy_table(const Qualification& qualification) {
    Table table{.id = "remedies",
                .title = "What to change",
                .caption =
                    "For the culprits that took the most time, and then for the settings. Change one thing, and "
                    "qualify again.",
                .headings = {"for", "", "as root"},
                .text_columns = 3};
    for (const TableRow& row : changes_to_make(qualification)) {
        table.rows.push_back({{{row[0]}, {row[1]}, {row[2], "command"}}});
    }
    return table;
}

Table method_table(const Qualification& qualification) {
    Table table{.id = "method", .title = "How it was measured", .headings = {"", ""}, .text_columns = 2};
    std::vector<std::string> conditions;
    for (const auto& [key, value] : flatten(qualification.sum.conditions)) {
        if (!value.is_null() && value != Value("") && !key.starts_with("load")) {
            conditions.push_back(condition_name(key) + " " + condition_text(key, value));
        }
    }
    table.rows.push_back({{{"conditions"}, {join(conditions, ", ")}}});
    for (const Phase& phase : qualification.phases) {
        if (!phase.load.empty()) {
            table.rows.push_back({{{phase.name}, {phase.load, "command"}}});
        }
    }
    return table;
}

std::string qualification_page(const Qualification& qualification) {
    std::vector<NamedResult> runs;
    ReportOptions options{.compared = false};
    for (const Phase& phase : qualification.phases) {
        if (phase.result) {
            runs.emplace_back(NamedResult{phase.name, *phase.result}).result.series = last_stage_of(*phase.result);
            options.labels.push_back(phase.name);
        }
    }
    const Subject subject = choose_subject(runs, options);
    const NamedResult sum{"", qualification.sum};
    const Value& host = sum.result.conditions["host"];
    std::string body =
        fmt::format("<p class=\"caption\">{}</p>\n", escape(describe_run(sum.result))) + html_verdict(qualification);
    for (const auto& [kind, text] : reservations_of(qualification)) {
        body += html_headline({{kind, "warn"}, text});
    }
    body += html_table(phase_table(qualification), subject) + "<div>\n" + html_legend(subject);
    for (Plot& plot : plots_of(subject)) {
        mark_limits(plot, qualification.gate);
        body += html_plot(plot, subject);
    }
    body += "</div>\n";  // The legend sticks for as long as there are plots.
    body += html_culprits(culprits_by_phase(qualification),
                          "Spikes: " + count_of_spikes(sum.result) +
                              ". Each counts for the cause that took most of it. The most own time comes first.");
    body += html_worst_spikes(subject.runs);
    for (const Table& table : {cpu_table({&sum}, {last_stage_of(sum.result)}), doctor_table(qualification),
                               remedy_table(qualification), method_table(qualification)}) {
        body += html_table(table, subject);
    }
    return html_document(
        fmt::format("Is {} fit for the deadline?", host.is_string() ? quote(host.as_string()) : "this machine"), body);
}

}  // namespace
}  // namespace bc635::plots

std::string bc635::html_qualification(const Qualification& qualification) {
    return plots::qualification_page(qualification);
}
