#include "libbc635/formats/columns.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// Nothing if they agree.
std::string check_total(Series& series, std::uint64_t stated) {
    const std::uint64_t found = series.count();
    if (found == stated) {
        return "";
    }
    const std::string facts =
        fmt::format("its rows hold {} samples, but the stated total is {}", format_count(found), format_count(stated));
    if (found > stated) {
        return facts + "; the rows were used";
    }
    series.missed = std::min<std::uint64_t>(series.missed + (stated - found), kUnbounded);
    return facts + "; rows are missing, and their samples count as missed";
}

void add_overflows(Series& series, const Stated& stated) {
    const std::int64_t low_ns = std::max(stated.overflows_from_ns, series.min_ns.value_or(stated.overflows_from_ns));
    if (series.max_ns && *series.max_ns < low_ns) {
        series.max_ns.reset();
    }
    series.histogram.add(
        {low_ns, series.max_ns ? *series.max_ns + stated.resolution_ns : kUnbounded, stated.overflows});
}

/// Nothing if the extreme lies in the bucket.
std::string check_extreme(std::string_view name, std::optional<std::int64_t> ns, const Bucket& bucket, bool rounds_up) {
    if (!ns || (*ns >= bucket.low_ns && (*ns < bucket.high_ns || (rounds_up && *ns == bucket.high_ns)))) {
        return "";
    }
    return fmt::format("the stated {}, {}, is not in the row at {}; rows are missing or were changed", name,
                       format_duration(*ns), format_duration(bucket.low_ns));
}

/// Where there is no total, only this shows that a large row has gone.
std::string check_mean(const Series& series, std::int64_t resolution_ns) {
    double least = 0;
    double most = 0;
    for (const Bucket& bucket : series.histogram.buckets()) {
        least += static_cast<double>(bucket.low_ns) * static_cast<double>(bucket.count);
        most += static_cast<double>(bucket.high_ns) * static_cast<double>(bucket.count);
    }
    const auto count = static_cast<double>(series.count());
    const auto slack = static_cast<double>(resolution_ns);
    if (!series.mean_ns || (*series.mean_ns >= least / count - slack && *series.mean_ns <= most / count + slack)) {
        return "";
    }
    return "the stated mean does not fit the rows; rows are missing or were changed";
}

}  // namespace

Result imported_result(std::string_view tool) {
    Result result{.source = "import"};
    if (!tool.empty()) {
        result.conditions.set("tool", tool);
    }
    return result;
}

void add_warning(Result& result, std::string warning) {
    constexpr std::size_t kMostWarnings = 16;
    if (result.warnings.size() < kMostWarnings) {
        result.warnings.push_back(std::move(warning));
    } else if (result.warnings.size() == kMostWarnings) {
        result.warnings.emplace_back("further warnings were left out");
    }
}

void check_column_count(std::size_t columns) {
    if (columns == 0) {
        throw bad_input("it has no values; the file is damaged or cut short");
    }
    if (columns > kMostSeries) {
        throw bad_input("it has more than the limit of {} columns", format_count(kMostSeries));
    }
}

void CountTable::add_row(std::int64_t low_ns, std::int64_t high_ns, std::span<const std::int64_t> counts) {
    if (rows_++ == 0) {
        columns_.resize(counts.size());
    } else if (counts.size() != columns_.size()) {
        throw bad_input("the row has {} counts where the others have {}; it is damaged, wrapped or cut short",
                        counts.size(), columns_.size());
    } else if (low_ns < end_ns_) {
        throw bad_input("the row is repeated or out of order");
    }
    end_ns_ = high_ns;
    for (std::size_t column = 0; column < counts.size(); ++column) {
        if (counts[column] != 0) {
            columns_[column].add({low_ns, high_ns, static_cast<std::uint64_t>(counts[column])});
            ++filled_cells_;
        }
    }
    if (filled_cells_ > kMostFilledCells) {
        throw bad_input("the table has more than the limit of {} counts above zero", format_count(kMostFilledCells));
    }
}

void add_series(Result& result, Series series, const Stated& stated) {
    check_column_count(result.series.size() + 1);
    std::string doubt = stated.in_rows ? check_total(series, *stated.in_rows) : "";
    const auto unless_in_doubt = [&](std::string other) { doubt = doubt.empty() ? std::move(other) : doubt; };
    if (series.count() == 0 && stated.overflows == 0) {
        unless_in_doubt(series.max_ns.value_or(0) > 0 ? "it states a maximum but has no samples; rows are missing"
                                                      : "");
        series.min_ns = series.max_ns = std::nullopt;
        series.mean_ns = series.stddev_ns = std::nullopt;
    } else {
        if (series.min_ns && series.max_ns && *series.min_ns > *series.max_ns) {
            throw bad_input("column {} states a minimum above its maximum", result.series.size() + 1);
        }
        if (stated.overflows > 0) {
            const bool had_maximum = series.max_ns.has_value();
            add_overflows(series, stated);
            unless_in_doubt(had_maximum && !series.max_ns ? "the stated maximum is below its overflows" : "");
        }
        const std::vector<Bucket>& buckets = series.histogram.buckets();
        unless_in_doubt(check_extreme("maximum", series.max_ns, buckets.back(), stated.rounds_up));
        unless_in_doubt(check_extreme("minimum", series.min_ns, buckets.front(), stated.rounds_up));
        unless_in_doubt(stated.in_rows ? "" : check_mean(series, stated.resolution_ns));
    }
    if (!doubt.empty()) {
        add_warning(result, fmt::format("column {}: {}", result.series.size() + 1, doubt));
    }
    result.series.push_back(std::move(series));
}

bool stops_early(const Series& series, std::uint64_t stated_count) {
    const std::vector<Bucket>& buckets = series.histogram.buckets();
    return series.count() < stated_count &&
           (buckets.empty() || series.max_ns.value_or(kUnbounded) >= buckets.back().high_ns);
}

}  // namespace bc635
