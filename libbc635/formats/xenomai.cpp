#include <algorithm>
#include <limits>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/samples.hpp"
#include "libbc635/formats/summary.hpp"

/// The `latency` test of Xenomai and of RTAI, and EVL's `latmus`. RTH names the columns, an RTD row sums up one second,
/// and RTS the whole run. Figures with decimals are microseconds, and whole ones nanoseconds.
namespace bc635 {
namespace {

/// The cells after a tag such as "RTD|", or none.
std::vector<std::string_view> tagged_cells(std::string_view line, std::string_view tag) {
    constexpr std::size_t kLongestTaggedRow = 1024;
    auto rest = after_label(line.substr(line.starts_with("^C") ? 2 : 0, kLongestTaggedRow), tag);
    rest = rest ? after_label(*rest, " |") : std::nullopt;
    std::vector<std::string_view> cells = rest ? split(*rest, '|') : std::vector<std::string_view>{};
    std::ranges::transform(cells, cells.begin(), trim);
    return cells;
}

std::int64_t xenomai_ns(std::string_view cell) {
    const std::string_view number = take_word(cell);
    return scaled_ns(parse_number(number, -1e15, 1e15), has_text(number, ".") ? kMicrosecond : 1);
}

/// The places of an RTD row's figures. Xenomai's have the extremes so far last, with or without mode switches before.
struct SecondColumns {
    std::size_t min = 0;
    std::size_t mean = 1;
    std::size_t max = 2;
    std::optional<std::size_t> overruns = 3;
    std::optional<std::size_t> best;
    std::optional<std::size_t> worst;
    std::size_t most_cells = std::numeric_limits<std::size_t>::max();
};

SecondColumns columns_named(const std::vector<std::string_view>& headings) {
    const auto place = [&](std::string_view name) {
        const auto found =
            std::ranges::find_if(headings, [&](auto one) { return after_inner_label(one, name).has_value(); });
        return found == headings.end() ? std::nullopt : std::optional<std::size_t>(found - headings.begin());
    };
    SecondColumns columns{place("lat min").value_or(0),
                          place("lat avg").value_or(1),
                          place("lat max").value_or(2),
                          place("overrun"),
                          place("ovl min"),
                          place("ovl max"),
                          headings.size()};
    if (place("best")) {
        columns.best = place("best");
        columns.worst = *columns.best + 1;
    }
    if (!columns.worst && headings.size() > 5) {
        throw bad_input("the RTH row names no column of the worst latency; it is damaged");
    }
    return columns;
}

/// Whether the line is the rest of an RTH row that a mailer wrapped.
bool continues_rth(std::string_view line) {
    return !line.starts_with("RT") && !line.starts_with("HS") && std::ranges::none_of(line, is_digit) &&
           std::ranges::any_of(line, is_letter) &&
           (has_text(line, "|") || line.ends_with("overruns") || line.ends_with("worst") || line.ends_with("max"));
}

class XenomaiReader {
public:
    explicit XenomaiReader(Result result) : result_(std::move(result)) {}

    Result read(Lines& lines) {
        Lines end = lines;
        while (!lines.done() && !lines.is_far_from(end) && !has_total_) {
            const std::string_view line = lines.text();
            if (!tagged_cells(line, "RTH").empty()) {
                read_headings(lines);
                end = rows_ == 0 ? lines.next() : end;
            } else if (!tagged_cells(line, "RTD").empty() || !tagged_cells(line, "RTS").empty()) {
                if (!read_row(lines)) {
                    break;
                }
                end = lines.next();
            } else if (read_histogram_line(line)) {
                end = lines.next();
            } else if (line.starts_with("== ") || line.starts_with("RTAI Testsuite") ||
                       line.starts_with("warming up") || (is_prompt(line) && !line.starts_with('#')) ||
                       starts_any_run(lines)) {
                break;
            }
            lines.advance();
        }
        lines = end;
        return finish();
    }

private:
    void read_headings(Lines& lines) {
        std::string row(lines.text());
        if (continues_rth(lines.next().text())) {
            lines.advance();
            row.resize(row.size() - (row.ends_with('=') ? 1 : 0));
            row.append(lines.text());
        }
        if (!columns_ && has_text(row, "jit")) {
            add_warning(result_, "its columns of jitter, which are of other tasks, were left out");
        }
        columns_ = columns_named(tagged_cells(row, "RTH"));
    }

    /// False if it belongs to another run.
    bool read_row(Lines& lines) {
        std::string row(lines.text());
        if (const auto cells = tagged_cells(row, "RTS"); !cells.empty()) {
            read_total(cells);
            return true;
        }
        const std::size_t size = tagged_cells(row, "RTD").size();
        const SecondColumns columns = columns_.value_or(
            SecondColumns{.best = std::max<std::size_t>(size, 6) - 2, .worst = std::max<std::size_t>(size, 6) - 1});
        const std::size_t needed = 1 + std::max({columns.min, columns.mean, columns.max, columns.worst.value_or(0),
                                                 columns.best.value_or(0), columns.overruns.value_or(0)});
        // A mailer wraps the row.
        if ((size < needed || row.ends_with('|')) && starts_with_number(lines.next().text())) {
            lines.advance();
            row.append(" ").append(lines.text());
        }
        const std::vector<std::string_view> cells = tagged_cells(row, "RTD");
        if (cells.size() < needed || cells[needed - 1].empty()) {
            throw bad_input("the row has too few cells; it is damaged or cut short");
        }
        if (cells.size() > columns.most_cells && !cells[columns.most_cells].empty()) {
            throw bad_input("the row has more cells than the RTH row above it; one of them is damaged");
        }
        return add_second(cells, columns, lines.is_unfinished());
    }

    bool add_second(const std::vector<std::string_view>& cells, const SecondColumns& columns, bool is_unfinished) {
        const std::int64_t min_ns = xenomai_ns(cells[columns.min]);
        const std::int64_t max_ns = xenomai_ns(cells[columns.max]);
        const std::int64_t best_ns = columns.best ? xenomai_ns(cells[*columns.best]) : min_ns;
        const std::int64_t worst_ns = columns.worst ? xenomai_ns(cells[*columns.worst]) : max_ns;
        if (columns.worst && worst_ns < worst_so_far_ns_ && !is_unfinished) {
            return false;
        }
        worst_so_far_ns_ = worst_ns;
        seen_ = {std::min(seen_.low_ns, min_ns), std::max(seen_.high_ns, max_ns)};
        figures_.min_ns = std::min({figures_.min_ns.value_or(min_ns), min_ns, best_ns});
        figures_.max_ns = std::max({figures_.max_ns.value_or(max_ns), max_ns, worst_ns});
        sum_of_means_ns_ += static_cast<double>(xenomai_ns(cells[columns.mean]));
        // The rows of an excerpt do not reach the extremes so far, and their mean is not the run's.
        is_excerpt_ = is_excerpt_ || best_ns < seen_.low_ns || (worst_ns > seen_.high_ns && !is_unfinished);
        overruns_ = columns.overruns ? to_integer(cells[*columns.overruns]).value_or(overruns_) : 0;
        ++rows_;
        return true;
    }

    void read_total(const std::vector<std::string_view>& cells) {
        if (cells.size() < 4) {
            throw bad_input("the RTS row has too few cells; it is damaged or cut short");
        }
        figures_.min_ns = std::min(xenomai_ns(cells[0]), figures_.min_ns.value_or(kUnbounded));
        figures_.mean_ns = xenomai_ns(cells[1]);
        figures_.max_ns = std::max(xenomai_ns(cells[2]), figures_.max_ns.value_or(-kUnbounded));
        overruns_ = to_integer(cells[3]).value_or(overruns_);
        has_total_ = true;
    }

    /// Only the rows named avg hold every sample.
    bool read_histogram_line(std::string_view line) {
        const auto row = tagged_cells(line, "HSD");
        const auto total = tagged_cells(line, "HSS");
        if (row.size() > 2 && row[0] == "avg") {
            const std::int64_t low = parse_integer(row[1].substr(0, row[1].find('-')), 0, kSecond);
            std::string_view count = row[2];
            const std::array counts{parse_integer(take_word(count), 0, kUnbounded)};
            table_.add_row(low * kMicrosecond, counts);
        } else if (total.size() > 2 && total[0] == "avg") {
            count_ = parse_integer(total[1], 0, kUnbounded);
        }
        return !row.empty() || !total.empty();
    }

    /// The rows go by absolute value, and the last holds the overflows. None unless they fit the stated figures, since
    /// their width is not printed and may not be the usual microsecond.
    Histogram fitting_histogram() {
        if (table_.rows() == 0 || !figures_.mean_ns) {
            return {};
        }
        const Histogram& rows = table_.columns().front();
        const std::int64_t farthest_ns = std::max(*figures_.max_ns, -*figures_.min_ns);
        if (rows.count() == 0 || rows.count() != count_.value_or(rows.count()) ||
            rows.buckets().back().low_ns > farthest_ns) {
            return {};
        }
        Series series = figures_;
        for (Bucket row : rows.buckets()) {
            const bool is_last = row == rows.buckets().back();
            row.high_ns = is_last ? std::max(row.high_ns, *figures_.max_ns + 1) : row.high_ns;
            row.low_ns = row.low_ns <= -*figures_.min_ns ? std::min(*figures_.min_ns, row.low_ns) : row.low_ns;
            series.histogram.add(row);
        }
        const Bucket& first = series.histogram.buckets().front();
        const bool holds_minimum = *figures_.min_ns >= first.low_ns && *figures_.min_ns < first.high_ns;
        return holds_minimum && mean_fits_rows(series, 1) ? series.histogram : Histogram{};
    }

    Result finish() {
        if (!figures_.max_ns) {
            throw bad_input("there is no RTD or RTS row; the test was stopped, or the file is cut short");
        }
        if (!has_total_ && !is_excerpt_) {
            figures_.mean_ns = sum_of_means_ns_ / static_cast<double>(rows_);
        }
        if (overruns_ > 0) {
            figures_.missed = overruns_;
            add_warning(result_, fmt::format("it had {} overruns, which count as missed", format_count(overruns_)));
        }
        figures_.histogram = fitting_histogram();
        if (figures_.count() > 0) {
            result_.series.push_back(std::move(figures_));
            return std::move(result_);
        }
        if (table_.rows() > 0) {
            add_warning(result_, "its HSD rows do not fit its other figures, as with -B, and were left out");
        }
        add_summary(result_, {std::move(figures_), count_});
        return std::move(result_);
    }

    Result result_;
    std::optional<SecondColumns> columns_;
    Series figures_;
    Interval seen_{kUnbounded, -kUnbounded};
    std::int64_t worst_so_far_ns_ = -kUnbounded;
    double sum_of_means_ns_ = 0;
    std::size_t rows_ = 0;
    std::int64_t overruns_ = 0;
    bool is_excerpt_ = false;
    bool has_total_ = false;
    CountTable table_{kMicrosecond};
    std::optional<std::uint64_t> count_;
};

}  // namespace

bool starts_xenomai(const Lines& lines) {
    const std::string_view line = lines.text();
    if (!line.starts_with("RT") && !line.starts_with("HS")) {
        return false;
    }
    // Without their heading, RTAI's whole numbers could be any of its columns.
    return (!tagged_cells(line, "RTH").empty() && after_inner_label(line, "lat min")) ||
           (!tagged_cells(line, "RTD").empty() && has_text(line, ".")) || !tagged_cells(line, "RTS").empty() ||
           !tagged_cells(line, "HSD").empty() || !tagged_cells(line, "HSS").empty();
}

Result read_xenomai(Lines& lines, const Surroundings& around) {
    const bool is_rtai = around.above.last_after("RTAI") || has_text(lines.text(), "ovl");
    Result result = imported_result(is_rtai ? "RTAI latency" : "Xenomai latency");
    if (auto period = around.above.last_after("== Sampling period:")) {
        const auto us = to_integer(take_word(*period));
        if (us > 0 && us <= kSecond && take_word(*period) == "us") {
            result.conditions.set("period_ns", *us * kMicrosecond);
        }
    }
    around.above.clear();
    return XenomaiReader(std::move(result)).read(lines);
}

}  // namespace bc635
