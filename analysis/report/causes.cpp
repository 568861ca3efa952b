#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/report/html.hpp"
#include "analysis/report/markup.hpp"
#include "analysis/views/figures.hpp"
#include "analysis/views/spike_text.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635::plots {
namespace {

/// A file may hold any kind, and only these have a colour.
std::string_view kind_class(const std::string& kind) {
    constexpr std::array<std::string_view, 7> kKinds{"task", "irq", "softirq", "nmi", "idle", "throttling", "unseen"};
    const auto* known = std::ranges::find(kKinds, kind);
    return known == kKinds.end() ? "untraced" : *known;
}

std::string length_text(std::int64_t ns) {
    return typeset(ns > 0 ? spike_length(ns) : "-");
}

std::string html_blame(const std::string& kind, std::string_view title, const std::vector<Detail>& details) {
    std::string markup =
        fmt::format("<p class=\"blamed\"><i class=\"by-{}\"></i>{}</p>\n", kind_class(kind), escape(title));
    for (const Detail& detail : details) {
        markup += fmt::format("<dl class=\"{0}\"><dt>{0}</dt><dd>{1}</dd></dl>\n", detail.label,
                              join(mapped(detail.parts, escape), "<s> &larr;&nbsp;</s>"));
    }
    return markup;
}

/// What no cause accounts for stays as the bar's own grey.
std::string html_bar(const Spike& spike, std::int64_t longest_ns) {
    const auto percent = [](std::int64_t part, std::int64_t whole) {
        return format_decimal(
            100 * static_cast<double>(part) / static_cast<double>(std::max({whole, part, std::int64_t{1}})), 2);
    };
    std::string markup = fmt::format(R"(<div class="bar" style="width:{}%">)", percent(spike.latency_ns, longest_ns));
    for (const Cause& cause : spike.causes) {
        markup += fmt::format(R"(<span class="by-{}" style="width:{}%" title="{}: {}"></span>)", kind_class(cause.kind),
                              percent(cause.duration_ns, spike.latency_ns), length_text(cause.duration_ns),
                              escape(cause_title(cause)));
    }
    return markup + "</div>\n";
}

}  // namespace

std::string html_culprits(const std::vector<ListedCulprit>& culprits, std::string_view caption) {
    std::string markup =
        "<table>\n<thead><tr><th class=\"figure\">spikes</th><th class=\"figure\">own time</th>"
        "<th class=\"figure\">worst</th><th class=\"text\">largest cause</th></tr></thead>\n<tbody>\n";
    for (const auto& [culprit, result, where] : culprits) {
        std::vector<Detail> details = details_of(culprit, *result);
        if (!where.empty()) {
            details.insert(details.begin(), {"during", {where}});
        }
        markup += fmt::format(
            "<tr><td class=\"figure\">{}</td><td class=\"figure\">{}</td><td class=\"figure\">{}</td>\n"
            "<td class=\"text\">{}</td></tr>\n",
            format_count(culprit.spikes), length_text(culprit.total_ns), length_text(culprit.worst_ns),
            html_blame(culprit.kind, culprit_title(culprit), details));
    }
    return culprits.empty() ? "" : html_section("culprits", "Culprits", caption, markup + "</tbody>\n</table>\n");
}

std::string html_worst_spikes(const std::vector<const NamedResult*>& runs) {
    // Each result has its share, or one bad phase would hide the others.
    const std::size_t each = std::max<std::size_t>(2, kSpikesListed / runs.size());
    std::vector<std::pair<Spike, const NamedResult*>> worst;
    for (const NamedResult* run : runs) {
        for (Spike& spike : worst_spikes(run->result.spikes, each)) {
            worst.emplace_back(std::move(spike), run);
        }
    }
    std::ranges::stable_sort(worst, std::greater{}, [](const auto& one) { return one.first.latency_ns; });
    std::string markup;
    for (const auto& [spike, run] : worst) {
        const std::string where = (runs.size() > 1 ? run->name + ", " : "") +
                                  (spike.cpu ? fmt::format("CPU {}, ", *spike.cpu) : "") + "stage " + spike.stage;
        markup += fmt::format(
            "<tr><td class=\"text\"><b>{}</b><br><span class=\"faint\">{}<br>{}</span></td>\n<td class=\"text\">{}",
            length_text(spike.latency_ns), escape(where), format_time(spike.unix_ns),
            html_bar(spike, worst.front().first.latency_ns));
        for (const Cause& cause : notable_causes(spike)) {
            markup += html_blame(cause.kind, cause_title(cause) + ", for " + length_text(cause.duration_ns),
                                 details_of(cause));
        }
        markup += spike.causes.empty() ? "<p class=\"faint\">no trace</p></td></tr>\n" : "</td></tr>\n";
    }
    return worst.empty() ? ""
                         : html_section("spikes", runs.size() > 1 ? "Worst spikes of each" : "Worst spikes",
                                        "Each bar is one delay, shared out among what had the CPU. Stacks start with "
                                        "the innermost function.",
                                        "<table>\n" + markup + "</table>\n");
}

Table cpu_table(const std::vector<const NamedResult*>& runs, const std::vector<std::vector<Series>>& chosen) {
    const std::size_t most = std::max<std::size_t>(8, 256 / runs.size());
    Table table{.id = "each-cpu",
                .title = "CPUs, worst first",
                .headings = {"CPU", "worst at", "its largest cause", "samples", "missed", "p50", "p99.9", "maximum"},
                .text_columns = 3};
    std::set<std::string> titles;
    for (const std::vector<Series>& cpus : chosen) {
        std::ranges::transform(cpus, std::inserter(titles, titles.end()), series_title);
    }
    const std::string what = "Of " + join({titles.begin(), titles.end()}, ", ") + ".";
    table.caption = what;
    for (std::size_t index = 0; index < runs.size(); ++index) {
        const NamedResult* run = runs[index];
        std::vector<Series> cpus = chosen.at(index);
        std::erase_if(cpus,
                      [](const Series& series) { return (!series.cpu && !series.thread) || !series.has_samples(); });
        std::ranges::stable_sort(cpus, std::greater{}, &Series::max_ns);
        if (cpus.size() > most) {
            cpus.resize(most);
            table.caption = fmt::format("{} At most {} of each result.", what, most);
        }
        for (const Series& series : cpus) {
            const Cause* cause = cause_of_worst(run->result, series);
            table.rows.push_back(
                {{{fmt::format("{}{}{}", runs.size() > 1 ? run->name + ", " : "",
                               titles.size() > 1 ? series_title(series) + ", " : "", part_title(series, 0))},
                  {series.max_at_unix_ns ? format_time(*series.max_at_unix_ns) : typeset("-")},
                  {cause != nullptr ? cause_title(*cause) : typeset("-")},
                  {typeset(format_samples(series))},
                  {typeset(format_missed(series, knows_missed(run->result))), series.missed > 0 ? "warn" : ""},
                  {interval_text(series.percentile_with_missed({500'000'000}))},
                  {interval_text(series.percentile_with_missed({999'000'000}))},
                  {interval_text(maximum_of(series))}}});
        }
    }
    return table;
}

std::string html_causes(const Subject& subject) {
    const std::size_t most = std::max<std::size_t>(3, kSpikesListed / subject.runs.size());
    const bool several = subject.runs.size() > 1;
    std::vector<ListedCulprit> culprits;
    std::vector<std::string> counts;
    for (const NamedResult* run : subject.runs) {
        const std::vector<Culprit>& ranked = run->result.spikes.culprits;
        for (const Culprit& culprit : std::span(ranked).first(std::min(ranked.size(), most))) {
            culprits.push_back({culprit, &run->result, several ? run->name : ""});
        }
        if (!ranked.empty()) {
            counts.push_back(count_of_spikes(run->result) + (several ? " in " + run->name : ""));
        }
    }
    return html_culprits(culprits,
                         "Spikes: " + join(counts, ", ") + ". Each counts for the cause that took most of it.") +
           html_worst_spikes(subject.runs) + html_table(cpu_table(subject.runs, subject.cpus), subject);
}

}  // namespace bc635::plots
