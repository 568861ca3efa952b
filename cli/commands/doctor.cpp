#include <algorithm>
#include <array>

#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

std::string_view level_name(Diagnosis::Level level) {
    return std::array{"ok", "note", "warning", "problem"}.at(static_cast<std::size_t>(level));
}

std::vector<Diagnosis> examine_everything() {
    std::vector<Diagnosis> findings = examine_privileges();
    std::ranges::move(examine_machine(), std::back_inserter(findings));
    for (const SourceType* type : source_types()) {
        std::ranges::move(type->diagnose(), std::back_inserter(findings));
    }
    std::ranges::stable_sort(findings, {}, &Diagnosis::card);
    return findings;
}

Value findings_value(const std::vector<Diagnosis>& findings) {
    const Value items = mapped<Value>(findings, [](const Diagnosis& finding) {
        return Value::Object{{"topic", finding.topic},
                             {"card", finding.card},
                             {"level", level_name(finding.level)},
                             {"text", finding.text},
                             {"fix", finding.fix.empty() ? Value() : Value(finding.fix)}};
    });
    return Value::Object{{"format", "bc635-doctor"}, {"version", 1}, {"findings", items}};
}

std::string findings_text(const std::vector<Diagnosis>& findings) {
    std::string text;
    std::optional<std::string> card;
    for (const Diagnosis& finding : findings) {
        if (finding.card != card) {
            card = finding.card;
            text += fmt::format("\nThe card at {}\n", card.value_or(""));
        }
        text += fmt::format("{:<8} {:<19} {}\n", level_name(finding.level), finding.topic, printable(finding.text));
        if (!finding.fix.empty()) {
            text += fmt::format("{:<28} as root: {}\n", "", printable(finding.fix));
        }
    }
    return text;
}

}  // namespace

Value doctor_findings() {
    return findings_value(examine_everything())["findings"];
}

Command doctor_command(const Context& context) {
    return {.name = "doctor",
            .help = "Check the machine and its cards, and say how to fix what is wrong",
            .examples = {"bc635ctl doctor"},
            .run = [&] {
                const std::vector<Diagnosis> findings = examine_everything();
                print(context.json ? to_indented_json(findings_value(findings)) : findings_text(findings));
                const bool unusable = std::ranges::count(findings, Diagnosis::Level::kProblem, &Diagnosis::level) > 0;
                return unusable ? kExitCheckFailed : kExitDone;
            }};
}

}  // namespace bc635::cli
