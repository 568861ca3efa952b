#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/findings.hpp"
#include "analysis/report/plot.hpp"

/// The parts of an HTML page. Each takes text, except as its `body`, and returns markup.
namespace bc635::plots {

std::string html_document(std::string_view title, std::string_view body);
std::string html_headline(const Headline& line);
std::string html_section(std::string_view id, std::string_view title, std::string_view caption, std::string_view body);
std::string html_legend(const Subject& subject);
std::string html_plot(const Plot& plot, const Subject& subject);
/// Nothing if it has no rows.
std::string html_table(const Table& table, const Subject& subject);

/// A culprit of a result, and a remark on where it was seen.
struct ListedCulprit {
    Culprit culprit;
    const Result* result = nullptr;
    std::string where;
};
std::string html_culprits(const std::vector<ListedCulprit>& culprits, std::string_view caption);
/// The worst spikes of each result, each as a bar of its causes.
std::string html_worst_spikes(const std::vector<const NamedResult*>& runs);
/// These series of each result, worst first.
Table cpu_table(const std::vector<const NamedResult*>& runs, const std::vector<std::vector<Series>>& chosen);
/// All three, as `report` has them.
std::string html_causes(const Subject& subject);

}  // namespace bc635::plots
