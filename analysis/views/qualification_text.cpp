#include "analysis/views/qualification_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/views/advice.hpp"
#include "analysis/views/figures.hpp"
#include "analysis/views/gate_text.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/spike_text.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kCulpritsAdvisedOn = 5;

std::string limits_text(const Gate& gate) {
    return join(mapped(gate.limits, [](const CheckedLimit& checked) { return printable(checked.limit.text); }), ", ");
}

std::string phase_length(std::int64_t ns) {
    const std::int64_t unit = ns >= kMinute ? 6 * kSecond : ns >= kSecond ? kSecond / 10 : kMillisecond;
    return format_duration(ns / unit * unit);
}

std::string cause_of_worst_in(const Result& result, const std::vector<Series>& series) {
    const auto worst = std::ranges::max_element(series, {}, &Series::max_ns);
    const Cause* cause = worst == series.end() ? nullptr : cause_of_worst(result, *worst);
    return cause == nullptr ? "-" : cause_title(*cause);
}

std::string explain_failure(const Qualification& qualification) {
    const GateLimit& limit = qualification.gate.worst().limit;
    const GateEntry& entry = qualification.gate.worst().worst();
    std::string text =
        fmt::format("{} is {}{} in the {} phase, and the limit is {}.", limit.name, gate_figure(limit, entry.value),
                    on_cpu(entry.cpu), entry.run, gate_figure(limit, entry.allowed));
    const Result& result = std::ranges::find(qualification.phases, entry.run, &Phase::name)->result.value();
    if (const Cause* cause = cause_of_worst(result, {.stage = entry.stage, .cpu = entry.cpu, .max_ns = entry.max_ns})) {
        text += fmt::format(" The largest cause of the worst sample there was '{}'.", cause_title(*cause));
    }
    for (const Culprit& chief : gravest_culprits(qualification, 1)) {
        text += chief.kind == kUntracedKind
                    ? ""
                    : fmt::format(" Over all spikes, the most time went to '{}'.", culprit_title(chief));
    }
    return text;
}

/// Why it has not passed, unless it failed.
std::string doubt_about(const Qualification& qualification, const Phase& phase) {
    for (const CheckedLimit& checked : qualification.gate.limits) {
        for (const GateEntry& entry : checked.entries) {
            if (entry.run == phase.name && entry.outcome == GateOutcome::kUnproven) {
                return entry.reason;
            }
        }
    }
    return phase.shortfall;
}

std::string explain_doubts(const Qualification& qualification) {
    std::vector<std::pair<std::string, std::vector<std::string>>> doubts;
    for (const Phase& phase : qualification.phases) {
        if (const std::string doubt = doubt_about(qualification, phase); !doubt.empty()) {
            if (doubts.empty() || doubts.back().first != doubt) {
                doubts.push_back({doubt, {}});
            }
            doubts.back().second.push_back(phase.name);
        }
    }
    std::string text = fmt::format("{} was shown neither to hold nor to fail.", limits_text(qualification.gate));
    for (const auto& [doubt, names] : doubts) {
        text += fmt::format(" For {}: {}.", join(names, ", "), printable(doubt));
    }
    return text;
}

bool may_idle_deeply(const Qualification& qualification) {
    return !qualification.findings.is_array() ||
           std::ranges::none_of(qualification.findings.items(), [](const Value& finding) {
               return finding["topic"] == Value("idle states") && finding["level"] == Value("ok");
           });
}

}  // namespace

std::string explain_verdict(const Qualification& qualification) {
    if (qualification.gate.outcome() != GateOutcome::kPass) {
        return qualification.gate.outcome() == GateOutcome::kFail ? explain_failure(qualification)
                                                                  : explain_doubts(qualification);
    }
    return fmt::format("{} held on each measured CPU, in each phase: {}.", limits_text(qualification.gate),
                       join(mapped(qualification.phases, &Phase::name), ", "));
}

std::vector<std::pair<std::string, std::string>> reservations_of(const Qualification& qualification) {
    std::vector<std::pair<std::string, std::string>> all;
    if (qualification.sum.simulated.value_or(false)) {
        all.emplace_back(kSimulatedMark, "The card is a model, so these figures are not a real card's.");
    }
    if (qualification.sum.conditions["policy"] == Value("other")) {
        const bool denied = std::ranges::any_of(qualification.sum.warnings, [](const std::string& warning) {
            return warning.starts_with("real-time priority");
        });
        all.emplace_back("Degraded",
                         fmt::format("It measured without a real-time priority. The verdict is on an ordinary thread, "
                                     "and a real-time one would do better. {}",
                                     denied ? "A warning says how to get one." : "Leave out --priority 0."));
    }
    if (const Value& limit = qualification.sum.conditions["idle_limit_ns"];
        limit.is_integer() && qualification.gate.outcome() != GateOutcome::kFail && may_idle_deeply(qualification)) {
        all.emplace_back("Idle limit",
                         fmt::format("It kept the CPUs out of idle states that take over {} to leave. Your application "
                                     "must do so too, through /dev/cpu_dma_latency; or qualify with --idle-limit off.",
                                     format_duration(limit.as_integer())));
    }
    for (const std::string& warning : qualification.sum.warnings) {
        if (std::ranges::count(qualification.phases, warning, &Phase::shortfall) == 0) {
            all.emplace_back("Warning", printable(warning));
        }
    }
    if (qualification.default_limit) {
        all.emplace_back("Default limit", "No --limit was given, so it is " + limits_text(qualification.gate) +
                                              ". Give your own deadline, as in --limit max=200us.");
    }
    std::int64_t longest_ns = 0;
    for (const Phase& phase : qualification.phases) {
        longest_ns = std::max(longest_ns, phase.result ? phase.result->duration_ns.value_or(0) : 0);
    }
    all.emplace_back(
        "Rare delays",
        fmt::format("The longest phase took {}, and a delay that is rarer than that is easily missed. {} proves little "
                    "about a rare tail: before you rely on a pass, run for {}, with your application as --load.",
                    phase_length(longest_ns), longest_ns < kHour ? "So short a run" : "Even this run",
                    longest_ns < kHour ? "hours" : "as long as you can"));
    return all;
}

std::vector<Series> last_stage_of(const Result& result) {
    std::vector<Series> last;
    std::ranges::copy_if(result.series, std::back_inserter(last), [&](const Series& series) {
        return series_title(series) == series_title(result.series.back());
    });
    return last;
}

std::vector<TableRow> phase_rows(const Qualification& qualification) {
    std::vector<TableRow> rows{
        {"phase", "verdict", "cause of the worst", "measured", "samples", "missed", "p50", "p99.9", "maximum"}};
    for (const Phase& phase : qualification.phases) {
        const std::string doubt = printable(doubt_about(qualification, phase));
        TableRow& row =
            rows.emplace_back(TableRow{phase.name, std::string(name_of(qualification.outcome_of(phase))), doubt});
        const std::vector<Series> last = phase.result ? last_stage_of(*phase.result) : std::vector<Series>{};
        if (const std::vector<Pool> pools = pool_cpus(last); !pools.empty() && pools[0].all.count() > 0) {
            const Series& all = pools[0].all;
            row[2] = doubt.empty() ? cause_of_worst_in(*phase.result, last) : doubt;
            row.insert(row.end(),
                       {phase_length(phase.result->duration_ns.value_or(0)), format_count(all.count()),
                        format_count(all.missed), format_interval(all.percentile_with_missed({500'000'000})),
                        format_interval(all.percentile_with_missed({999'000'000})), format_interval(maximum_of(all))});
        }
        row.resize(rows.front().size(), "-");
    }
    return rows;
}

std::vector<Culprit> gravest_culprits(const Qualification& qualification, std::size_t most) {
    std::vector<Culprit> culprits = qualification.sum.spikes.culprits;
    std::ranges::stable_sort(culprits, std::greater{}, &Culprit::total_ns);
    culprits.resize(std::min(culprits.size(), most));
    return culprits;
}

std::vector<TableRow> changes_to_make(const Qualification& qualification) {
    std::vector<TableRow> rows;
    for (const Culprit& culprit : gravest_culprits(qualification, kCulpritsAdvisedOn)) {
        const std::string advice = advice_for(culprit, qualification.sum);
        const auto same = std::ranges::find_if(rows, [&](const TableRow& row) { return row[1] == advice; });
        if (same != rows.end()) {
            same->front() += "; " + culprit_title(culprit);
        } else if (!advice.empty()) {
            rows.push_back({culprit_title(culprit), advice, ""});
        }
    }
    for (const Value& finding : qualification.findings.items()) {
        const bool is_grave = finding["level"] == Value("warning") || finding["level"] == Value("problem");
        const bool may_help = finding["fix"].is_string() && qualification.gate.outcome() == GateOutcome::kFail &&
                              (finding["topic"] != Value("throttling") ||
                               std::ranges::count(qualification.sum.spikes.culprits, "throttling", &Culprit::kind) > 0);
        if (is_grave || may_help) {
            rows.push_back({printable(finding["topic"].as_string()), printable(finding["text"].as_string()),
                            finding["fix"].is_string() ? printable(finding["fix"].as_string()) : ""});
        }
    }
    return rows;
}

std::string format_qualification(const Qualification& qualification) {
    std::vector<TableRow> rows = phase_rows(qualification);
    for (TableRow& row : rows) {
        std::rotate(row.begin() + 2, row.begin() + 3, row.end());
    }
    std::string text = describe_run(qualification.sum) + "\n\n" + format_table(rows, "llrrrrrrl", 2);
    if (qualification.sum.spikes.count() > 0) {
        text += fmt::format("\nSpikes: {}\n{}", count_of_spikes(qualification.sum),
                            format_culprits(qualification.sum, gravest_culprits(qualification, kCulpritsAdvisedOn)));
    }
    text += '\n';
    for (const auto& [kind, reservation] : reservations_of(qualification)) {
        text += fmt::format("{}: {}\n", kind, reservation);
    }
    return text + fmt::format("\n{}: {}\n", name_of(qualification.gate.outcome()), explain_verdict(qualification));
}

Value to_value(const Qualification& qualification) {
    Value::Array phases;
    for (const Phase& phase : qualification.phases) {
        phases.emplace_back(Value::Object{{"name", phase.name},
                                          {"load", unless_empty(phase.load)},
                                          {"verdict", name_of(qualification.outcome_of(phase))},
                                          {"reason", unless_empty(doubt_about(qualification, phase))},
                                          {"duration_ns", phase.result ? phase.result->duration_ns : std::nullopt}});
    }
    Value::Array reservations;
    for (const auto& [kind, reservation] : reservations_of(qualification)) {
        reservations.emplace_back(reservation);
    }
    Value value = Value::Object{{"format", "bc635-qualify"}, {"version", 1}};
    value.update(to_value(qualification.gate))
        .set("summary", explain_verdict(qualification))
        .set("simulated", qualification.sum.simulated)
        .set("reservations", std::move(reservations))
        .set("phases", std::move(phases))
        .set("culprits", advised_culprits_value(gravest_culprits(qualification, SpikeLog::kKept), qualification.sum))
        .set("findings", qualification.findings);
    return value;
}

}  // namespace bc635
