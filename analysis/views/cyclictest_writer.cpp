#include "analysis/views/exports.hpp"

#include <algorithm>

#include "analysis/views/cyclictest_text.hpp"
#include "analysis/views/header.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

std::int64_t cyclictest_row_of(std::int64_t ns) {
    return std::max<std::int64_t>(ns, 0) / kMicrosecond;
}

/// The rows end before the first bucket that does not fit into one, since no bucket can be split.
std::int64_t count_cyclictest_rows(const Result& result) {
    constexpr std::int64_t kMostRows = 1'000'000;
    constexpr std::int64_t kMostCells = 32 << 20;
    std::int64_t limit = std::min(kMostRows, kMostCells / std::ssize(result.series));
    std::int64_t needed = 1;
    for (const Series& series : result.series) {
        for (const Bucket& bucket : series.histogram.buckets()) {
            const std::int64_t row = cyclictest_row_of(bucket.low_ns);
            limit = row == cyclictest_row_of(bucket.high_ns - 1) ? limit : std::min(limit, row);
            needed = std::max(needed, row + 1);
        }
    }
    return std::min(needed, limit);
}

/// Where a series states no figure, its buckets give one.
struct CyclictestFigures : CyclictestColumn {
    std::vector<std::string> estimated;
    bool unbounded = false;
};

CyclictestFigures cyclictest_figures(const Series& series, std::int64_t rows) {
    CyclictestFigures figures;
    if (series.count() == 0) {
        return figures;
    }
    double sum_ns = 0;
    for (const Bucket& bucket : series.histogram.buckets()) {
        const std::int64_t row = cyclictest_row_of(bucket.low_ns);
        (row < rows ? figures.rows[row] : figures.overflows) += bucket.count;
        const auto high_ns = static_cast<double>(bucket.high_ns == kUnbounded ? bucket.low_ns : bucket.high_ns);
        sum_ns += (static_cast<double>(bucket.low_ns) + high_ns) / 2 * static_cast<double>(bucket.count);
    }
    const Bucket& last = series.histogram.buckets().back();
    figures.unbounded = !series.max_ns && last.high_ns == kUnbounded;
    figures.minimum = cyclictest_row_of(series.min_ns.value_or(series.histogram.buckets().front().low_ns));
    figures.maximum = cyclictest_row_of(series.max_ns.value_or(figures.unbounded ? last.low_ns : last.high_ns - 1));
    figures.minimum = std::min(figures.minimum, figures.maximum);
    const double mean_us = series.mean_ns.value_or(sum_ns / static_cast<double>(series.count())) / kMicrosecond;
    figures.mean = static_cast<std::uint64_t>(std::clamp(mean_us, 0.0, static_cast<double>(figures.maximum)));
    for (const auto& [name, known] :
         {std::pair("min", series.min_ns.has_value()), std::pair("mean", series.mean_ns.has_value()),
          std::pair("max", series.max_ns.has_value())}) {
        if (!known) {
            figures.estimated.emplace_back(name);
        }
    }
    return figures;
}

std::string cyclictest_notes(const Result& result, const std::vector<CyclictestFigures>& figures) {
    Value conditions = Value::Object{{"tool", measuring_tool(result)}, {"period_ns", result.conditions["period_ns"]}};
    if (const Value& each = result.conditions["periods_ns"]; !each.is_null()) {
        conditions.set("periods_ns", each);
    }
    const std::string notice = simulated_notice(result);
    std::string text = notice.empty() ? "" : "# " + notice;
    text += fmt::format("{} {}\n", kRunNote,
                        to_json(Value::Object{{"label", printable(result.label)},
                                              {"simulated", result.simulated},
                                              {"complete", result.complete},
                                              {"conditions", conditions}}));
    for (std::size_t i = 0; i < figures.size(); ++i) {
        const Series& series = result.series[i];
        Value note = Value::Object{{"name", printable(series.name)},
                                   {"stage", printable(series.stage)},
                                   {"cpu", series.cpu},
                                   {"missed", knows_missed(result) ? Value(series.missed) : Value()}};
        if (!figures[i].estimated.empty()) {
            note.set("estimated", figures[i].estimated).set("unbounded", figures[i].unbounded);
        }
        text += fmt::format("{} {}\n", kColumnNote, to_json(note));
    }
    return text;
}

}  // namespace

std::string format_cyclictest(const Result& result, std::vector<std::string>& caveats) {
    if (result.series.empty()) {
        throw bad_input("the result has no series, so there is no table to write");
    }
    if (!std::ranges::all_of(result.series, &Series::is_counted)) {
        throw bad_input("the result is a summary without a count, so there is no table to write; use --format csv");
    }
    const std::int64_t rows = count_cyclictest_rows(result);
    const auto figures = mapped(result.series, [&](const Series& series) { return cyclictest_figures(series, rows); });
    if (std::ranges::any_of(figures, [](const CyclictestFigures& one) { return one.overflows > 0; })) {
        caveats.push_back(
            fmt::format("samples from {}us on are written as overflows, which plot scripts often drop", rows));
    }
    if (std::ranges::any_of(figures, [](const CyclictestFigures& one) { return !one.estimated.empty(); })) {
        caveats.emplace_back("the footer's figures that the result does not state are estimated from its buckets");
    }
    if (std::ranges::any_of(result.series, [](const Series& series) { return series.early > 0; })) {
        caveats.emplace_back("samples that came before they were due are written in row 0");
    }
    if (std::ranges::any_of(result.series, [](const Series& series) { return series.missed > 0; })) {
        caveats.emplace_back("missed alarms are in no row; the lines above the table count them");
    }
    return cyclictest_notes(result, figures) +
           format_cyclictest_table({figures.begin(), figures.end()}, {.rows = rows});
}

}  // namespace bc635
