#include "libbc635/judge/selection.hpp"

#include <algorithm>
#include <iterator>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {

std::vector<Series> select_series(const Result& result, std::string_view selector) {
    const std::vector<std::string_view> terms = split(selector, ':');
    std::vector<Series> picked;
    std::ranges::copy_if(result.series, std::back_inserter(picked), [&](const Series& series) {
        return selector == series.name || std::ranges::all_of(terms, [&](std::string_view term) {
                   return term == series.name || term == series.stage ||
                          (series.cpu && term == fmt::format("cpu{}", *series.cpu));
               });
    });
    if (picked.empty()) {
        throw bad_input("no series matches {}; there is {}. Give a name, a stage or cpuN, or several joined by colons",
                        quote(selector), list_series(result.series));
    }
    return picked;
}

std::string list_series(const std::vector<Series>& series) {
    std::vector<std::string> titles;
    for (const Pool& pool : pool_cpus(series)) {
        titles.push_back(printable(series_title(pool.all)));
    }
    return titles.empty() ? "no series" : join(titles, ", ");
}

}  // namespace bc635
