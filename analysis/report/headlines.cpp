#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/report/findings.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/rounds_text.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635::plots {
namespace {

/// More would push the plots off the first screen. The tables have them all.
constexpr std::size_t kMostHeadlines = 3;

void add_simulated(std::vector<Headline>& lines, const Subject& subject) {
    std::vector<std::string> names;
    for (const NamedResult* run : subject.runs) {
        if (run->result.simulated.value_or(false)) {
            names.push_back(run->name);
        }
    }
    if (!names.empty()) {
        lines.push_back({{std::string(kSimulatedMark), "warn"},
                         join(names, ", ") + ": the card is a model, so these figures are not a real card's."});
    }
}

void add_verdicts(std::vector<Headline>& lines, const Subject& subject) {
    constexpr std::array kGravestFirst{Verdict::kWorse, Verdict::kMixed, Verdict::kInconclusive, Verdict::kBetter,
                                       Verdict::kSame};
    std::size_t listed = 0;
    std::vector<std::string> tally;
    for (const Verdict verdict : kGravestFirst) {
        const std::size_t before = listed;
        for (const Comparison& one : subject.comparisons) {
            if (one.judgement.verdict == verdict && listed++ < kMostHeadlines) {
                lines.push_back({{fmt::format("Verdict: {}", name_of(verdict)), tone_of(verdict)},
                                 fmt::format("{} against {}: {}. Evidence: {}.", side_name(one.candidate, one.baseline),
                                             side_name(one.baseline, one.candidate), one.judgement.reason,
                                             describe_evidence(*one.matchup))});
                if (!one.next_step.empty() && listed == before + 1) {
                    lines.push_back({{"To settle it"}, one.next_step});
                }
            }
        }
        if (listed > before) {
            tally.push_back(fmt::format("{} {}", listed - before, name_of(verdict)));
        }
    }
    if (listed > kMostHeadlines) {
        lines.push_back({{"In all"}, join(tally, ", ") + "."});
    }
    if (!subject.why_no_verdict.empty()) {
        lines.push_back({{"No verdict", "warn"}, subject.why_no_verdict + "."});
    }
}

void add_warnings(std::vector<Headline>& lines, const Subject& subject) {
    const auto warnings = warnings_of(subject);
    if (warnings.size() > kMostHeadlines) {
        lines.push_back({{fmt::format("{} warnings", warnings.size()), "warn"}, "They are listed below the plots."});
        return;
    }
    for (const auto& [about, warning] : warnings) {
        lines.push_back({{"Warning", "warn"}, fmt::format("{}: {}", about, warning)});
    }
}

}  // namespace

std::vector<Headline> headlines_of(const Subject& subject) {
    std::vector<Headline> lines;
    add_simulated(lines, subject);
    add_verdicts(lines, subject);
    add_warnings(lines, subject);
    if (std::ranges::all_of(subject.curves, [](const Curve& curve) { return curve.series.count() == 0; })) {
        const bool has_figures = std::ranges::any_of(subject.curves, &Series::has_samples, &Curve::series);
        lines.push_back({{has_figures ? "No histogram" : "No samples", "warn"}, "There is nothing to plot."});
    }
    return lines;
}

std::string_view tone_of(Verdict verdict) {
    return verdict == Verdict::kWorse    ? "bad"
           : verdict == Verdict::kBetter ? "good"
           : verdict == Verdict::kSame   ? ""
                                         : "warn";
}

std::string side_name(const Side& side, const Side& other) {
    const std::vector<Series>& all = side.run->result.series;
    std::vector<std::string> parts;
    if (side.run != other.run) {
        parts.push_back(side.run->name);
    }
    if (std::ranges::any_of(all, [&](const Series& one) { return series_title(one) != series_title(side.series); })) {
        parts.push_back(series_title(side.series));
    }
    if (side.series.cpu && std::ranges::any_of(all, [&](const Series& one) { return one.cpu != side.series.cpu; })) {
        parts.push_back(fmt::format("CPU {}", *side.series.cpu));
    }
    return parts.empty() ? side.run->name : join(parts, ", ");
}

std::vector<std::pair<std::string, std::string>> warnings_of(const Subject& subject) {
    std::vector<std::pair<std::string, std::string>> warnings;
    for (const NamedResult* run : subject.runs) {
        for (const std::string& warning : run_warnings(run->result)) {
            warnings.emplace_back(run->name, warning);
        }
        if (!run->result.complete) {
            warnings.emplace_back(run->name, trim(incomplete_notice(run->result)));
        }
        const std::vector<Pool> pools = pool_cpus(run->result.series);
        for (const Pool& pool : pools) {
            for (const std::string& warning : series_warnings(pool.all, run->result)) {
                warnings.emplace_back(pools.size() > 1 ? run->name + ", " + series_title(pool.all) : run->name,
                                      warning);
            }
        }
    }
    return warnings;
}

}  // namespace bc635::plots
