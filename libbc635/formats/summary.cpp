#include "libbc635/formats/summary.hpp"

#include <algorithm>
#include <map>

#include "libbc635/base/errors.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/readers.hpp"

namespace bc635 {
namespace {

bool is_later_state(const SummaryRow& later, const SummaryRow& earlier) {
    const auto keeps_extremes = [](const Summary& now, const Summary& before) {
        return before.count == 0U || !before.figures.max_ns ||
               (now.figures.max_ns >= before.figures.max_ns && now.figures.min_ns <= before.figures.min_ns);
    };
    return later.progress >= earlier.progress && (earlier.identity == 0 || later.identity == earlier.identity) &&
           std::ranges::equal(later.stages, earlier.stages, keeps_extremes);
}

/// The rows that a terminal would show.
class RefreshedScreen {
public:
    explicit RefreshedScreen(const Lines& start) : end_(start), refresh_end_(start) {}

    const Lines& latest() const { return refresh_end_; }

    /// False if the refresh before this row belongs to another run.
    bool add(SummaryRow row, const Lines& after) {
        if (!refresh_.empty() && row.key <= refresh_.back().key && !show()) {
            return false;
        }
        rows_since_damage_ += 1;
        refresh_.push_back(std::move(row));
        check_column_count(refresh_.size());
        refresh_end_ = after;
        return true;
    }

    void note_damage(const Error& error, const Lines& lines) {
        damage_ = fmt::format("line {}: {}", lines.number(), error.what());
        rows_since_damage_ = 0;
        refresh_end_ = lines;
    }

    /// Leaves the lines after the last row of the run.
    std::vector<SummaryRow> finish(Lines& lines) {
        show();
        if (!damage_.empty() && rows_since_damage_ <= rows_.size()) {
            throw bad_input("{}", damage_);
        }
        lines = end_;
        std::vector<SummaryRow> rows;
        rows.reserve(rows_.size());
        for (auto& [key, row] : rows_) {
            rows.push_back(std::move(row));
        }
        return rows;
    }

private:
    bool show() {
        const bool continues = std::ranges::all_of(refresh_, [&](const SummaryRow& row) {
            const auto earlier = rows_.find(row.key);
            return earlier == rows_.end() || is_later_state(row, earlier->second);
        });
        if (continues) {
            for (SummaryRow& row : refresh_) {
                rows_[row.key] = std::move(row);
            }
            check_column_count(std::max<std::size_t>(rows_.size(), 1));
            refresh_.clear();
            end_ = refresh_end_;
        }
        return continues;
    }

    std::map<std::int64_t, SummaryRow> rows_;
    std::vector<SummaryRow> refresh_;
    Lines end_;
    Lines refresh_end_;
    std::string damage_;
    std::size_t rows_since_damage_ = 0;
};

}  // namespace

void add_summary(Result& result, Summary summary) {
    constexpr std::string_view kWarning = "it holds no histogram, so its percentiles are unproven";
    Series& series = summary.figures;
    check_column_count(result.series.size() + 1);
    if (summary.count == 0U || !series.max_ns) {
        result.series.push_back({.name = series.name, .stage = series.stage, .cpu = series.cpu});
        return;
    }
    if (series.min_ns > series.max_ns) {
        throw bad_input("series {} states a minimum above its maximum", result.series.size() + 1);
    }
    const std::int64_t low_ns = series.min_ns.value_or(std::min<std::int64_t>(*series.max_ns, 0));
    const std::int64_t high_ns = *series.max_ns + summary.resolution_ns;
    if (series.mean_ns && (*series.mean_ns < static_cast<double>(low_ns - summary.resolution_ns) ||
                           *series.mean_ns > static_cast<double>(high_ns))) {
        add_warning(result, fmt::format("series {}: the stated mean is outside its extremes, and was left out",
                                        result.series.size() + 1));
        series.mean_ns.reset();
    }
    series.detail = summary.count ? Series::Detail::kSummary : Series::Detail::kUncounted;
    series.histogram.add({low_ns, high_ns, summary.count.value_or(0)});
    if (std::ranges::count(result.warnings, kWarning) == 0) {
        add_warning(result, std::string(kWarning));
    }
    result.series.push_back(std::move(series));
}

std::vector<SummaryRow> read_refreshes(Lines& lines, const ReadSummaryRow& read_row, bool (*is_end)(std::string_view)) {
    RefreshedScreen screen(lines);
    while (!lines.done() && !lines.is_far_from(screen.latest())) {
        std::optional<SummaryRow> row;
        try {
            row = read_row(lines);
        } catch (const Error& error) {
            screen.note_damage(error, lines);
            lines.advance();
            continue;
        }
        const std::string_view line = lines.text();
        if (row ? !screen.add(std::move(*row), lines)
                : has_text(line, "$ ") || has_text(line.substr(1), "# ") || (is_end != nullptr && is_end(line)) ||
                      starts_any_run(lines)) {
            break;
        }
        if (!row) {
            lines.advance();
        }
    }
    return screen.finish(lines);
}

void add_summary_rows(Result& result, std::vector<SummaryRow> rows) {
    for (SummaryRow& row : rows) {
        for (Summary& stage : row.stages) {
            add_summary(result, std::move(stage));
        }
    }
}

Lines visit_lines_below(const Lines& start, const std::function<void(std::string_view)>& visit) {
    Lines lines = start;
    for (; !lines.done() && !lines.is_far_from(start) && !starts_any_run(lines); lines.advance()) {
        const std::string_view line = lines.text();
        if (has_text(line, "$ ") || (has_text(line.substr(1), "# ") && !has_text(line, "## CPU"))) {
            break;
        }
        visit(line);
    }
    return lines;
}

void include_stated_latency(Series& series, std::int64_t ns, std::int64_t resolution_ns) {
    if (!series.max_ns || series.count() == 0 || ns - resolution_ns <= *series.max_ns) {
        return;
    }
    series.max_ns = ns;
    const Bucket last = series.histogram.buckets().back();
    if (series.detail == Series::Detail::kSummary) {
        series.histogram = {};
        series.histogram.add({last.low_ns, ns + 1, last.count});
    } else if (ns >= last.high_ns) {
        series.histogram.add({ns, ns + 1, 1});
    }
}

}  // namespace bc635
