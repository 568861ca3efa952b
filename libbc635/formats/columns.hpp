#pragma once

#include <bc635/result.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// What the readers share: a table with a column for each series, and the check of its rows against its own figures.
namespace bc635 {

/// The cells of one table that are not zero. It bounds the memory that a file can take.
inline constexpr std::size_t kMostFilledCells = 64U << 20;

/// An import without series. The tool is the one that measured, if it is known.
Result imported_result(std::string_view tool);
/// Adds a warning, unless there are too many to read already.
void add_warning(Result& result, std::string warning);
/// Throws Error if there are none, or more than the limit.
void check_column_count(std::size_t columns);

/// Gathers rows of one width, in rising order, into a histogram for each column.
class CountTable {
public:
    explicit CountTable(std::int64_t width_ns) : width_ns_(width_ns) {}

    /// Throws Error if the row is out of order, or has another number of counts than those before it.
    void add_row(std::int64_t low_ns, std::span<const std::int64_t> counts);

    /// Joins the rows of the tail as far as it takes to keep the histograms within this memory. Returns the share of
    /// its low edge that a row may then be wide, as 1 in so many; nothing if no rows need to be joined.
    std::optional<std::int64_t> fit_into(std::uint64_t bytes);
    /// No row may be added after this.
    std::vector<Histogram>& columns();

    std::size_t rows() const noexcept { return rows_; }
    /// The high edge of the last row.
    std::int64_t end_ns() const noexcept { return end_ns_; }

private:
    /// A few bytes for each cell, so that each histogram can then be made at its exact size.
    struct PackedColumn {
        std::string bytes;
        std::size_t cells = 0;
        std::int64_t last_row = 0;
    };

    std::uint64_t most_rows() const;
    Histogram unpack(const PackedColumn& column) const;

    std::int64_t width_ns_;
    std::vector<PackedColumn> packed_;
    std::vector<Histogram> columns_;
    std::size_t rows_ = 0;
    std::size_t filled_cells_ = 0;
    std::int64_t end_ns_ = 0;
    int kept_bits_ = 64;  ///< Rows whose numbers agree in so many leading bits are joined.
};

/// What a file says about a series beside its rows.
struct Stated {
    std::optional<std::uint64_t> in_rows;  ///< The samples that the rows should hold.
    std::uint64_t overflows = 0;
    std::int64_t overflows_from_ns = 0;
    std::int64_t resolution_ns = 1;  ///< Of the minimum and the maximum.
    bool rounds_up = false;          ///< They may then lie on the high edge of their row.
};

/// Appends the series, with its overflows as a last bucket, and warns of whatever disagrees. Samples that the rows
/// lack count as missed with unknown latency, so that no gate passes on what is left.
void add_series(Result& result, Series series, const Stated& stated);

/// Whether the stated mean, if there is one, can be that of the buckets.
bool mean_fits_rows(const Series& series, std::int64_t resolution_ns);

/// Whether the rows stop before both the stated number of samples and the stated maximum.
bool stops_early(const Series& series, std::uint64_t stated_count);

}  // namespace bc635
