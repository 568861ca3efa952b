#include "analysis/report/subject.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "analysis/judge/selection.hpp"
#include "analysis/views/figures.hpp"
#include "analysis/views/qualification_text.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/bucket_layout.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635::plots {
namespace {

/// Middle tones, which stand out on white and on black.
constexpr std::array<std::string_view, kColours> kPalette{"#2b7bd9", "#e0561f", "#12996b", "#a25ddc",
                                                          "#b98900", "#0f9fb5", "#dd4f9b", "#7c9a1e"};
constexpr std::string_view kGrey = "#8b949e";

std::string short_name(const NamedResult& run) {
    if (run.name == "-") {
        return "standard input";
    }
    std::string name = run.name.substr(0, run.name.find_last_not_of('/') + 1);
    name.erase(0, name.rfind('/') + 1);
    for (const std::string_view extension : {".json", ".txt", ".csv", ".log"}) {
        if (name.size() > extension.size() && name.ends_with(extension)) {
            return name.substr(0, name.size() - extension.size());
        }
    }
    return name;
}

/// The shortest names that tell the results apart.
std::vector<std::string> names_of(const std::vector<NamedResult>& runs) {
    std::array<std::vector<std::string>, 4> choices;
    for (const NamedResult& run : runs) {
        choices[0].push_back(run.result.label.empty() ? short_name(run) : run.result.label);
        choices[1].push_back(short_name(run));
        choices[2].push_back(run.name);
        choices[3].push_back(fmt::format("{} ({})", short_name(run), choices[3].size() + 1));
    }
    return *std::find_if(choices.begin(), choices.end() - 1, [](const std::vector<std::string>& names) {
        return std::set<std::string>(names.begin(), names.end()).size() == names.size();
    });
}

/// The selectors go to the results as they do in `compare`.
std::vector<Series> chosen_series(const std::vector<NamedResult>& runs, std::size_t index,
                                  const std::vector<std::string>& selectors) {
    const NamedResult& run = runs[index];
    check_selector_count(selectors.size(), runs.size());
    const bool one_each = runs.size() > 1 && selectors.size() > 1;
    return with_context(quote(run.name), [&] {
        return select_series(run.result, one_each ? std::vector{selectors[index]} : selectors);
    });
}

/// An overflow has no high edge, or else it is an import's wide last bucket that was made to end at the maximum.
std::optional<Bucket> overflow_of(const Series& series, const Result& result) {
    const std::vector<Bucket>& buckets = series.histogram.buckets();
    if (buckets.empty()) {
        return std::nullopt;
    }
    const Bucket& last = buckets.back();
    if (last.high_ns == kUnbounded) {
        return last;
    }
    const Bucket& before = buckets[buckets.size() - std::min<std::size_t>(buckets.size(), 2)];
    const std::int64_t usual_ns = &before == &last ? kMicrosecond : before.high_ns - before.low_ns;
    const bool is_ours = last == bucket_layout::bucket_at(bucket_layout::index_of(last.low_ns), last.count);
    const bool ends_at_maximum = series.max_ns && last.high_ns - *series.max_ns <= kMicrosecond;
    return result.source == "import" && !is_ours && ends_at_maximum && last.high_ns - last.low_ns > usual_ns
               ? std::optional(last)
               : std::nullopt;
}

Curve make_curve(const NamedResult& run, const Series& series, std::vector<std::string> name_parts) {
    std::erase(name_parts, "");
    const std::string name = name_parts.empty() ? run.name : join(name_parts, ", ");
    return {.name = run.result.simulated.value_or(false) ? name + " (simulated)" : name,
            .run = &run,
            .series = series,
            .overflow = overflow_of(series, run.result)};
}

void add_curves(Subject& subject, const NamedResult& run, const std::vector<Series>& chosen, bool apart,
                const HistorySpan* span) {
    const std::vector<Pool> pools = pool_cpus(chosen);
    const std::vector<Pool> all_pools = pool_cpus(run.result.series);
    const std::string run_name = subject.runs.size() > 1 ? run.name : "";
    const bool one_stage =
        std::ranges::all_of(all_pools, [&](const Pool& pool) { return pool.all.stage == all_pools[0].all.stage; });
    for (const Pool& pool : pools) {
        const std::string title = all_pools.size() == 1 ? "" : one_stage ? pool.all.name : series_title(pool.all);
        if (span != nullptr) {
            Past past{make_curve(run, {}, {run_name, title}).name, span, pool.all.name, pool.all.stage};
            std::ranges::transform(pool.parts, std::back_inserter(past.cpus), &Series::cpu);
            std::ranges::sort(past.cpus);
            subject.pasts.push_back(std::move(past));
        }
        if (!apart || pool.parts.size() == 1) {
            const bool one_of_several = pool.all.cpu && run.result.series.size() > all_pools.size();
            const std::string cpu = one_of_several ? fmt::format("CPU {}", *pool.all.cpu) : "";
            subject.curves.push_back(make_curve(run, pool.all, {run_name, title, cpu}));
            for (Round& round : run.folder.empty() ? std::vector<Round>{} : rounds_of(run, pool)) {
                subject.curves.back().rounds.push_back(std::move(round.series));
            }
            continue;
        }
        const char* parts = pool.parts[0]->thread ? "threads" : pool.parts[0]->cpu ? "CPUs" : "columns";
        subject.totals.push_back(
            make_curve(run, pool.all, {run_name, title, fmt::format("all {} {}", pool.parts.size(), parts)}));
        for (std::size_t i = 0; i < pool.parts.size(); ++i) {
            const Series& part = *pool.parts[i];
            subject.curves.push_back(make_curve(run, part, {run_name, title, part_title(part, i)}));
            const auto column = std::ranges::count(std::span(pool.parts).first(i + 1), part.cpu, &Series::cpu);
            for (const NamedResult& round : run.folder) {
                subject.curves.back().rounds.push_back(part_in(round.result, part, column));
            }
        }
    }
}

void colour_in(std::vector<Curve>& curves) {
    const std::vector<std::size_t> order = worst_first(curves);
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
        Curve& curve = curves[order[rank]];
        curve.muted = rank >= kColours;
        curve.colour = curve.muted ? kGrey : kPalette[curves.size() <= kColours ? order[rank] : rank];
    }
}

bool needs_log_axis(const std::vector<Curve>& curves) {
    constexpr double kMostWorstOverMedian = 30;
    double least_median = std::numeric_limits<double>::infinity();
    double worst = 0;
    for (const Curve& curve : curves) {
        if (const auto median = curve.series.percentile(kReportedQuantiles[0].quantile)) {
            const Interval maximum = *maximum_of(curve.series);
            least_median = std::min<double>(least_median, std::max<std::int64_t>(median->high_ns, 1));
            worst = std::max<double>(worst, maximum.high_ns == kUnbounded ? maximum.low_ns : maximum.high_ns);
        }
    }
    return worst > kMostWorstOverMedian * least_median;
}

std::string title_of(const std::vector<NamedResult>& runs) {
    if (runs.size() == 1) {
        return runs[0].name;
    }
    return fmt::format("{} against {}", runs.size() == 2 ? runs[1].name : fmt::format("{} results", runs.size() - 1),
                       runs[0].name);
}

void give_names(std::vector<NamedResult>& runs, const std::vector<std::string>& labels) {
    if (!labels.empty() && labels.size() != runs.size()) {
        throw bad_input("give --label once for each result, or not at all; there are {} and {}", labels.size(),
                        runs.size());
    }
    const std::vector<std::string> names = labels.empty() ? names_of(runs) : labels;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        runs[i].name = names[i];
    }
}

}  // namespace

Subject choose_subject(std::vector<NamedResult>& runs, const ReportOptions& options) {
    if (runs.empty()) {
        throw bad_input("a report needs a result");
    }
    give_names(runs, options.labels);
    Subject subject{.title = options.title.empty() ? title_of(runs) : options.title};
    for (const NamedResult& run : runs) {
        subject.runs.push_back(&run);
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const std::vector<Series> chosen = chosen_series(runs, i, options.comparing.series);
        subject.cpus.push_back(options.comparing.series.empty() ? last_stage_of(runs[i].result) : chosen);
        add_curves(subject, runs[i], chosen, options.every_cpu || (runs.size() == 1 && chosen.size() <= kMostCurves),
                   options.spans.contains(i) ? &options.spans.at(i) : nullptr);
    }
    if (subject.curves.size() > kMostCurves) {
        throw bad_input("that is {} series, and a report draws at most {}; pick some with --series{}",
                        subject.curves.size(), kMostCurves, options.every_cpu ? ", or leave out --every-cpu" : "");
    }
    colour_in(subject.curves);
    subject.only_spans = options.spans.size() == runs.size();
    subject.logarithmic =
        options.scale == LatencyScale::kFitted ? needs_log_axis(subject.curves) : options.scale == LatencyScale::kLog;
    if (options.compared && (runs.size() > 1 || options.comparing.series.size() > 1)) {
        try {
            subject.comparisons = compare(runs, options.comparing);
        } catch (const Error& error) {
            // Series that do not pair up are still worth seeing side by side.
            subject.why_no_verdict = error.what();
        }
    }
    return subject;
}

std::vector<std::size_t> worst_first(const std::vector<Curve>& curves) {
    return descending_order(curves, [](const Curve& curve) {
        const Series& series = curve.series;
        const Interval maximum = series.has_samples() ? *maximum_of(series) : Interval{-kUnbounded, -kUnbounded};
        return std::pair(maximum.high_ns, maximum.low_ns);
    });
}

}  // namespace bc635::plots
