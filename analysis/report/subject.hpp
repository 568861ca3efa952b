#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/report.hpp"

namespace bc635::plots {

/// More colours than this cannot be told apart, so the worst series get them and the others are grey.
inline constexpr std::size_t kColours = 8;

/// One series as it is drawn.
struct Curve {
    std::string name;
    const NamedResult* run = nullptr;
    Series series;
    std::optional<Bucket> overflow;  ///< The last bucket, if it holds what another tool could not place.
    std::vector<Series> rounds;      ///< Of a folder.
    std::string_view colour;
    bool muted = false;
};

/// One name and stage of a span of history.
struct Past {
    std::string name;
    const HistorySpan* span = nullptr;
    std::string series_name;
    std::string stage;
    std::vector<std::optional<int>> cpus;
};

/// What a report is about. It points into the results and the options that it was made from.
struct Subject {
    std::string title;
    std::vector<const NamedResult*> runs;
    std::vector<std::vector<Series>> cpus;  ///< For each run: what --series chose, or else its last stage.
    std::vector<Curve> curves;
    std::vector<Curve> totals;  ///< The sums of CPUs that are drawn apart. They are only listed.
    std::vector<Past> pasts;
    std::vector<Comparison> comparisons;
    std::string why_no_verdict;
    bool only_spans = false;   ///< Every result is a span of history.
    bool logarithmic = false;  ///< Of the latency axes.
};

/// Renames the results to what the report calls them. Throws Error for options that do not fit them.
Subject choose_subject(std::vector<NamedResult>& runs, const ReportOptions& options);

/// The places of the curves, from the largest maximum down. Those without samples come last.
std::vector<std::size_t> worst_first(const std::vector<Curve>& curves);

}  // namespace bc635::plots
