#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "analysis/judge/comparison.hpp"
#include "analysis/judge/qualification.hpp"
#include "libbc635/result/history_span.hpp"

namespace bc635 {

/// The most series that one report draws.
inline constexpr std::size_t kMostCurves = 512;

enum class LatencyScale {
    kFitted,  ///< Linear, unless the tail would squeeze the median against the edge.
    kLinear,
    kLog,
};

struct ReportOptions {
    std::string title;                ///< Empty: made from the results' names.
    std::vector<std::string> labels;  ///< A name for each result. None: their own labels, or their files' names.
    CompareOptions comparing;         ///< Its series also choose what is drawn.
    bool compared = true;             ///< Otherwise there is no baseline, and no verdict.
    LatencyScale scale = LatencyScale::kFitted;
    bool every_cpu = false;                    ///< Otherwise several results have their CPUs pooled.
    std::map<std::size_t, HistorySpan> spans;  ///< With columns, by the place of each result that is a span of history.
};

/// A whole file that refers to no other. The first result is the baseline. Each throws Error for options that do not
/// fit the results.
std::string html_report(std::vector<NamedResult> runs, const ReportOptions& options = {});
std::string svg_report(std::vector<NamedResult> runs, const ReportOptions& options = {});

/// The page of `bc635ctl qualify`.
std::string html_qualification(const Qualification& qualification);

}  // namespace bc635
