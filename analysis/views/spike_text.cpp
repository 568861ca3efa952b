#include "analysis/views/spike_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analysis/views/advice.hpp"
#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/culprits.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

std::string kind_and_name(const std::string& kind, const std::string& name) {
    if (kind == "unseen") {  // Its names say more without it.
        return name.empty() ? "other time in which the kernel saw nothing run" : printable(name);
    }
    return printable(kind + ": " + (name.empty() ? "others" : name));
}

std::string scheduling_text(const std::string& policy, std::optional<int> priority) {
    if (priority > 0) {
        return fmt::format(", {} {}", policy.empty() ? "priority" : printable(policy), *priority);
    }
    return policy.empty() ? "" : ", policy " + printable(policy);
}

std::string share_of_spikes(std::uint64_t part, std::uint64_t all, int decimals) {
    return format_decimal(100 * static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(all, 1)),
                          decimals) +
           "%";
}

std::vector<std::string> printable_frames(std::vector<std::string> stack) {
    std::ranges::transform(stack, stack.begin(), printable);
    return stack;
}

/// A long stack goes on under its own start.
std::string detail_lines(const std::vector<Detail>& details) {
    constexpr std::size_t kWidth = 118;
    std::string text;
    for (const Detail& detail : details) {
        std::string line = fmt::format("{:9}{:9}{}", "", detail.label + ": ", detail.parts.front());
        for (const std::string& frame : std::span(detail.parts).subspan(1)) {
            if (width_of(line) + 3 + width_of(frame) > kWidth) {
                text += std::exchange(line, std::string(17, ' ')) + '\n';
            }
            line += " < " + frame;
        }
        text += line + '\n';
    }
    return text;
}

/// The table, with each row's details below it.
std::string detailed_table(const std::vector<TableRow>& rows, const std::vector<std::vector<Detail>>& details,
                           std::string_view alignment, std::size_t gap) {
    const std::string table = format_table(rows, alignment, gap);
    const std::vector<std::string_view> lines = split(table, '\n');
    std::string text;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        text.append(lines[row]).append("\n").append(detail_lines(details[row]));
    }
    return text;
}

std::string spike_table(const std::vector<Spike>& spikes, bool with_details) {
    std::vector<TableRow> rows{{"time", "CPU", "stage", "latency", "of which", "cause"}};
    std::vector<std::vector<Detail>> details;
    for (const Spike& spike : spikes) {
        rows.push_back({format_precise_time(spike.unix_ns), spike.cpu ? std::to_string(*spike.cpu) : "-",
                        printable(spike.stage), spike_length(spike.latency_ns), "-", "-"});
        const std::vector<Cause> causes = notable_causes(spike);
        for (const Cause& cause : causes) {
            if (&cause != &causes.front()) {
                rows.emplace_back(rows.front().size());
            }
            rows.back()[4] = spike_length(cause.duration_ns);
            rows.back()[5] = cause_title(cause);
            details.resize(rows.size());
            details.back() = with_details ? details_of(cause) : std::vector<Detail>{};
        }
    }
    details.resize(rows.size());
    return detailed_table(rows, details, "lrlrrl", 2);
}

bool logs_spikes(const Result& result) {
    return result.spikes.count() > 0 || condition::kSpikeThreshold(result.conditions);
}

/// What the spikes lack, and how to get it.
std::vector<std::string> spike_warnings(const Result& result) {
    std::vector<std::string> warnings;
    std::ranges::copy_if(result.warnings, std::back_inserter(warnings), [](const std::string& warning) {
        return warning.starts_with("spikes ") || warning.starts_with("stacks ");
    });
    return warnings;
}

/// A semicolon would part the frame in two, and a number at its end would be taken for a count.
std::string folded_frame(std::string_view name) {
    std::string frame = printable(name);
    std::ranges::replace(frame, ';', ',');
    if (const std::size_t last = frame.find_last_not_of("0123456789."); last < frame.size() && frame[last] == ' ') {
        frame[last] = '_';
    }
    return frame;
}

}  // namespace

std::string spike_length(std::int64_t ns) {
    const std::int64_t unit = ns >= 100 * kMicrosecond ? kMicrosecond : 100;
    return format_duration((ns + unit / 2) / unit * unit);
}

std::string cause_title(const Cause& cause) {
    return kind_and_name(cause.kind, cause.name) + (cause.pid ? fmt::format(" [{}]", *cause.pid) : "") +
           scheduling_text(cause.policy, cause.priority);
}

std::string culprit_title(const Culprit& culprit) {
    return kind_and_name(culprit.kind, culprit.name) + scheduling_text(culprit.policy, culprit.priority) +
           (culprit.call.empty() ? "" : ", in " + printable(culprit.call));
}

std::vector<Cause> notable_causes(const Spike& spike) {
    std::vector<Cause> causes;
    std::ranges::copy_if(spike.causes, std::back_inserter(causes), [&](const Cause& cause) {
        return causes.empty() || cause.duration_ns >= spike.latency_ns / 20;
    });
    return causes;
}

const Cause* cause_of_worst(const Result& result, const Series& series) {
    const auto worst = std::ranges::find_if(result.spikes.kept, [&](const Spike& spike) {
        return spike.cpu == series.cpu && spike.stage == series.stage && spike.latency_ns == series.max_ns &&
               !spike.causes.empty() && spike.causes.front().kind != kUntracedKind;
    });
    return worst == result.spikes.kept.end() ? nullptr : &worst->causes.front();
}

std::vector<Detail> details_of(const Cause& cause) {
    std::vector<Detail> details;
    if (!cause.owner.empty()) {
        details.push_back({"owner", {printable(cause.owner)}});
    }
    if (!cause.stack.empty()) {
        details.push_back({"stack", printable_frames(cause.stack)});
    }
    return details;
}

std::vector<Detail> details_of(const Culprit& culprit, const Result& result) {
    const StackShare usual = usual_stack(culprit);
    std::vector<Detail> details = details_of(Cause{.stack = usual.stack, .owner = culprit.owner});
    if (!usual.stack.empty() && usual.spikes < culprit.spikes) {
        details.back().parts.back() +=
            fmt::format(" ({} of {})", format_count(usual.spikes), format_count(culprit.spikes));
    }
    std::vector<std::string> inside;
    for (const StackShare& share : frames_inside(culprit, usual.stack)) {
        inside.push_back(printable(share.stack.front()) + " " + share_of_spikes(share.spikes, culprit.spikes, 0));
    }
    if (!inside.empty()) {
        details.push_back({usual.stack.empty() ? "in" : "calling", {join(inside, ", ")}});
    }
    if (const std::string advice = advice_for(culprit, result); !advice.empty()) {
        details.push_back({"advice", {advice}});
    }
    return details;
}

std::string count_of_spikes(const Result& result) {
    const Value& threshold = result.conditions["spike_threshold_ns"];
    return format_count(result.spikes.count()) +
           (threshold.is_null() ? "" : " above " + condition_text("spike_threshold_ns", threshold));
}

std::string spike_headline(const Result& result) {
    if (!logs_spikes(result)) {
        return "";
    }
    std::string text = "spikes: " + count_of_spikes(result);
    if (!result.spikes.culprits.empty()) {
        const Culprit& chief = result.spikes.culprits.front();
        std::uint64_t spikes = 0;
        for (const Culprit& culprit : result.spikes.culprits) {
            spikes += culprit.kind == chief.kind && culprit.name == chief.name ? culprit.spikes : 0;
        }
        text += fmt::format(", {} of them {}; 'bc635ctl spikes' lists them", format_count(spikes),
                            chief.kind == kUntracedKind ? "untraced" : "from " + kind_and_name(chief.kind, chief.name));
    }
    return text + '\n';
}

std::string format_culprits(const Result& result, const std::vector<Culprit>& culprits) {
    std::vector<TableRow> rows{{"spikes", "share", "own time", "worst", "largest cause"}};
    std::vector<std::vector<Detail>> details(1);
    for (const Culprit& culprit : culprits) {
        rows.push_back({format_count(culprit.spikes), share_of_spikes(culprit.spikes, result.spikes.count(), 1),
                        culprit.total_ns > 0 ? spike_length(culprit.total_ns) : "-",
                        culprit.worst_ns > 0 ? spike_length(culprit.worst_ns) : "-", culprit_title(culprit)});
        details.push_back(details_of(culprit, result));
    }
    return detailed_table(rows, details, "rrrrl", 3);
}

std::string format_spikes(const Result& result, std::size_t most_listed) {
    std::string text = describe_run(result) + '\n' + simulated_notice(result) + incomplete_notice(result);
    if (!logs_spikes(result)) {
        return text + "No spikes were logged. Give measure or bc635d a threshold, as in --spike 200us.\n";
    }
    for (const std::string& warning : spike_warnings(result)) {
        text += fmt::format("warning: {}\n", printable(warning));
    }
    text += fmt::format("spikes: {}\n", count_of_spikes(result));
    if (result.spikes.count() == 0) {
        return text;
    }
    std::vector<Culprit> culprits = result.spikes.culprits;
    culprits.resize(std::min(culprits.size(), most_listed));
    return text + "\nCulprits\n" + format_culprits(result, culprits) + "\nWorst\n" +
           spike_table(worst_spikes(result.spikes, most_listed), true) + "\nLatest\n" +
           spike_table(latest_spikes(result.spikes, most_listed), false);
}

Value spike_report(const Result& result, std::size_t most_listed) {
    Value by_kind = Value::Object{};
    for (const auto& [kind, count] : result.spikes.count_by_kind()) {
        by_kind.set(kind, count);
    }
    Value report = Value::Object{{"format", "bc635-spikes"},
                                 {"version", 1},
                                 {"simulated", result.simulated},
                                 {"threshold_ns", result.conditions["spike_threshold_ns"]},
                                 {"tracing", result.conditions["tracing"]},
                                 {"warning", no_causes_warning(result)},
                                 {"warnings", spike_warnings(result)},
                                 {"count", result.spikes.count()},
                                 {"by_kind", by_kind}};
    report.set("culprits", advised_culprits_value(result.spikes.culprits, result))
        .set("worst", spikes_value(worst_spikes(result.spikes, most_listed)))
        .set("latest", spikes_value(latest_spikes(result.spikes, most_listed)))
        .set("spikes", spikes_value(result.spikes.kept));
    return report;
}

std::string folded_stacks(const Result& result, bool by_time) {
    const auto weight_of = [&](const auto& part) {
        return by_time ? static_cast<std::uint64_t>(part.total_ns) : part.spikes;
    };
    std::string text;
    for (const Culprit& culprit : result.spikes.culprits) {
        const std::string root = (result.simulated.value_or(false) ? "simulated;" : "") +
                                 folded_frame(kind_and_name(culprit.kind, culprit.name)) +
                                 (culprit.owner.empty() ? "" : ";" + folded_frame(culprit.owner));
        std::uint64_t rest = weight_of(culprit);
        for (const StackShare& share : culprit.stacks) {
            if (share.stack.empty()) {
                continue;
            }
            text += root;
            for (auto frame = share.stack.rbegin(); frame != share.stack.rend(); ++frame) {
                text += ';' + folded_frame(*frame);
            }
            text += fmt::format(" {}\n", weight_of(share));
            rest -= std::min(rest, weight_of(share));
        }
        text += rest > 0 ? fmt::format("{} {}\n", root, rest) : "";
    }
    return text;
}

}  // namespace bc635
