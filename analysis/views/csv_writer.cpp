#include "analysis/views/exports.hpp"

#include <fmt/core.h>

#include "analysis/views/layout.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

/// Every row repeats the facts of its series and its run, so the file needs no comment lines, and any loss shows.
constexpr std::string_view kCsvHeadings =
    "series,name,stage,cpu,low_ns,high_ns,count,missed,total,total_missed,min_ns,max_ns,mean_ns,stddev_ns,"
    "period_ns,simulated,kind,tool,label,series_count,complete\n";

/// A user's text, which a spreadsheet must neither split nor run.
std::string csv_text(std::string_view raw) {
    std::string text = printable(raw);
    const std::string_view start = trim(text).substr(0, 1);
    if (!start.empty() && kFormulaStarts.find(start) != std::string_view::npos) {
        text.insert(0, 1, '\'');
    }
    if (text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") ==
        std::string::npos) {
        return text;
    }
    std::string cell = "\"";
    for (const char c : text) {
        cell.append(c == '"' ? 2 : 1, c);
    }
    return cell + '"';
}

template <typename Number>
std::string csv_number(const std::optional<Number>& number) {
    return number ? fmt::format("{}", *number) : "";
}

/// Two decimals, since three would look like a separator of thousands.
std::string csv_average(const std::optional<double>& ns) {
    return ns ? format_decimal(*ns, 2) : "";
}

std::string csv_run_cells(const Result& result, std::size_t series) {
    const Value& each = result.conditions["periods_ns"];
    const bool has_own = each.is_array() && each.items().size() == result.series.size();
    const Value& period = has_own ? each.items()[series] : result.conditions["period_ns"];
    const char* simulated = !result.simulated ? "" : *result.simulated ? "yes" : "no";
    return fmt::format("{},{},{},{},{},{},{}", period.is_number() ? csv_average(period.as_number()) : "", simulated,
                       csv_text(result.kind), csv_text(measuring_tool(result).value_or("")), csv_text(result.label),
                       result.series.size(), result.complete ? "yes" : "no");
}

}  // namespace

std::string format_csv(const Result& result, RowScale scale) {
    const bool missed_is_known = knows_missed(result);
    const char* none_missed = missed_is_known ? "0" : "";
    std::string text(kCsvHeadings);
    std::size_t number = 0;
    for (const Series& series : result.series) {
        const std::string run_cells = csv_run_cells(result, number);
        const std::string start =
            fmt::format("{},{},{},{}", ++number, csv_text(series.name), csv_text(series.stage), csv_number(series.cpu));
        const std::string end = fmt::format(
            "{},{},{},{},{},{},{}", series.is_counted() ? std::to_string(series.count()) : "",
            missed_is_known ? std::to_string(series.missed) : "", csv_number(series.min_ns), csv_number(series.max_ns),
            csv_average(series.mean_ns), csv_average(series.stddev_ns), run_cells);
        // Missed alarms come first, so that a file which loses its end always loses samples.
        for (const Histogram* histogram : {&series.missed_histogram, &series.histogram}) {
            const Histogram rows = scale == RowScale::kFitted ? *histogram : choose_rows(*histogram, scale, 0);
            for (const Bucket& row : rows.buckets()) {
                text += fmt::format("{},{},{},{},{}\n", start, row.low_ns,
                                    row.high_ns == kUnbounded ? "" : std::to_string(row.high_ns),
                                    histogram == &series.histogram ? fmt::format("{},{}", row.count, none_missed)
                                                                   : fmt::format("0,{}", row.count),
                                    end);
            }
        }
        if (series.count() == 0) {
            text += fmt::format("{},,,0,{},{}\n", start, none_missed, end);
        }
    }
    return text;
}

}  // namespace bc635
