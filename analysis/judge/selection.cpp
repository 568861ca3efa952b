#include "analysis/judge/selection.hpp"

#include <algorithm>
#include <iterator>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

bool is_picked(const Series& series, std::string_view selector) {
    return selector == series.name || std::ranges::all_of(split(selector, ':'), [&](std::string_view term) {
               return is_word(term, series.name) || is_word(term, series.stage) ||
                      (series.cpu && is_word(term, fmt::format("cpu{}", *series.cpu))) ||
                      (series.thread && is_word(term, fmt::format("t{}", series.thread->number)));
           });
}

}  // namespace

std::vector<Series> select_series(const Result& result, const std::vector<std::string>& selectors) {
    for (const std::string& selector : selectors) {
        if (std::ranges::none_of(result.series, [&](const Series& series) { return is_picked(series, selector); })) {
            throw bad_input(
                "no series matches {}; there is {}. Give a name, a stage, cpuN or TN, or several joined by colons",
                quote(selector), list_series(result.series));
        }
    }
    std::vector<Series> picked;
    std::ranges::copy_if(result.series, std::back_inserter(picked), [&](const Series& series) {
        return selectors.empty() ||
               std::ranges::any_of(selectors, [&](const std::string& one) { return is_picked(series, one); });
    });
    return picked;
}

void check_selector_count(std::size_t selectors, std::size_t results) {
    if (results > 1 && selectors > 1 && results != selectors) {
        throw bad_input("{} series for {} results; give --series once, or once for each result", selectors, results);
    }
}

std::string list_series(const std::vector<Series>& series) {
    const auto titles = mapped(pool_cpus(series), [](const Pool& pool) { return printable(series_title(pool.all)); });
    return titles.empty() ? "no series" : join(titles, ", ");
}

}  // namespace bc635
