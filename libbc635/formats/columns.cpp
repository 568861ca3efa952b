#include "libbc635/formats/columns.hpp"

#include <algorithm>
#include <bit>
#include <utility>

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

void pack_number(std::string& bytes, std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        bytes += static_cast<char>(number | 0x80);
    }
    bytes += static_cast<char>(number);
}

std::uint64_t unpack_number(const char*& at) {
    std::uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
        const auto byte = static_cast<unsigned char>(*at++);
        number |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) {
            return number;
        }
    }
}

}  // namespace

bool mean_fits_rows(const Series& series, std::int64_t resolution_ns) {
    double least = 0;
    double most = 0;
    for (const Bucket& bucket : series.histogram.buckets()) {
        least += static_cast<double>(bucket.low_ns) * static_cast<double>(bucket.count);
        most += static_cast<double>(bucket.high_ns) * static_cast<double>(bucket.count);
    }
    const auto count = static_cast<double>(series.count());
    const auto slack = static_cast<double>(resolution_ns);
    return !series.mean_ns || (*series.mean_ns >= least / count - slack && *series.mean_ns <= most / count + slack);
}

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

void CountTable::add_row(std::int64_t low_ns, std::span<const std::int64_t> counts) {
    if (rows_++ == 0) {
        packed_.resize(counts.size());
    } else if (counts.size() != packed_.size()) {
        throw bad_input("the row has {} counts where the others have {}; it is damaged, wrapped or cut short",
                        counts.size(), packed_.size());
    } else if (low_ns < end_ns_) {
        throw bad_input("the row is repeated or out of order");
    }
    end_ns_ = low_ns + width_ns_;
    const std::int64_t row = low_ns / width_ns_;
    for (std::size_t column = 0; column < counts.size(); ++column) {
        if (counts[column] != 0) {
            PackedColumn& packed = packed_[column];
            pack_number(packed.bytes, row - std::exchange(packed.last_row, row));
            pack_number(packed.bytes, counts[column]);
            ++packed.cells;
            ++filled_cells_;
        }
    }
    if (filled_cells_ > kMostFilledCells) {
        throw bad_input("the table has more than the limit of {} counts above zero", format_count(kMostFilledCells));
    }
}

/// That a column has after its rows were joined.
std::uint64_t CountTable::most_rows() const {
    const int bits = std::bit_width(static_cast<std::uint64_t>(end_ns_ / width_ns_));
    return bits <= kept_bits_ ? rows_ : std::min<std::uint64_t>(rows_, (2ULL + bits - kept_bits_) << (kept_bits_ - 1));
}

std::optional<std::int64_t> CountTable::fit_into(std::uint64_t bytes) {
    constexpr int kMostBits = 20;
    constexpr int kFewestBits = 5;
    // Pooling the columns takes as much as two more.
    const auto needed = [&] {
        return sizeof(Bucket) * (std::min<std::uint64_t>(filled_cells_, most_rows() * packed_.size()) +
                                 2 * std::min<std::uint64_t>(filled_cells_, most_rows()));
    };
    if (needed() <= bytes) {
        return std::nullopt;
    }
    for (kept_bits_ = kMostBits; kept_bits_ > kFewestBits && needed() > bytes / 2;) {
        --kept_bits_;
    }
    return std::int64_t{1} << (kept_bits_ - 1);
}

Histogram CountTable::unpack(const PackedColumn& column) const {
    Histogram histogram;
    histogram.reserve(std::min<std::uint64_t>(column.cells, most_rows()) + 1);
    const char* at = column.bytes.data();
    std::uint64_t row = 0;
    for (std::size_t cell = 0; cell < column.cells; ++cell) {
        row += unpack_number(at);
        const int shift = std::max(static_cast<int>(std::bit_width(row)) - kept_bits_, 0);
        const auto low_ns = static_cast<std::int64_t>(row >> shift << shift) * width_ns_;
        histogram.add({low_ns, std::min(low_ns + (width_ns_ << shift), end_ns_), unpack_number(at)});
    }
    return histogram;
}

std::vector<Histogram>& CountTable::columns() {
    for (PackedColumn& column : std::exchange(packed_, {})) {
        columns_.push_back(unpack(PackedColumn(std::move(column))));
    }
    return columns_;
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
        // Where there is no total, only the mean shows that a large row has gone.
        if (!stated.in_rows && !mean_fits_rows(series, stated.resolution_ns)) {
            unless_in_doubt("the stated mean does not fit the rows; rows are missing or were changed");
        }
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
