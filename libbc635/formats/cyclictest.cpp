#include <algorithm>
#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/cyclictest_unit.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/formats/summary.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

constexpr std::string_view kHistogramHeading = "# Histogram";

struct FooterLine {
    Counts values;
    std::size_t number = 0;

    explicit operator bool() const { return number != 0; }
};

struct Footer {
    FooterLine total;
    FooterLine minimum;
    FooterLine mean;
    FooterLine maximum;
    FooterLine overflows;
    FooterLine shared_maximum;  ///< Before 0.56: one for all threads, and no count of overflows.
    FooterLine break_value;
};

constexpr std::array<std::pair<std::string_view, FooterLine Footer::*>, 8> kFooterLabels{{
    {"# Total:", &Footer::total},
    {"# Min Latencies:", &Footer::minimum},
    {"# Avg Latencies:", &Footer::mean},
    {"# Max Latencies:", &Footer::maximum},
    {"# Max Latencys:", &Footer::maximum},
    {"# Histogram Overflows:", &Footer::overflows},
    {"# Max Latency:", &Footer::shared_maximum},
    {"# Break value:", &Footer::break_value},
}};

bool is_footer_line(std::string_view line) {
    return std::ranges::any_of(kFooterLabels,
                               [&](const auto& known) { return after_label(line, known.first).has_value(); });
}

/// Where the heading starts. A prompt, a ^C or the end of another run may stand before it, and a remark after it.
std::size_t find_heading(std::string_view line) {
    const std::size_t at = has_text(line, kHistogramHeading) ? line.rfind(kHistogramHeading) : std::string_view::npos;
    const std::string_view rest = at == std::string_view::npos ? "" : trim(line.substr(at + kHistogramHeading.size()));
    return rest.empty() || is_remark(rest) ? at : std::string_view::npos;
}

/// Reads the rows, and returns the number of the first line among them that is no row, or 0.
std::size_t read_cyclictest_rows(Lines& lines, std::int64_t unit_ns, CountTable& table) {
    std::size_t first_other_line = 0;
    Counts row;
    for (; !lines.done(); lines.advance()) {
        if (is_digit(lines.text()[0])) {
            read_counts(lines.text(), row);
            check_column_count(std::min(row.size() - 1, kMostSeries));
            table.add_row(scaled_ns(row[0], unit_ns), std::span(row).subspan(1));
        } else if (is_footer_line(lines.text()) || starts_headed_run(lines)) {
            break;
        } else if (first_other_line == 0) {
            first_other_line = lines.number();
        }
    }
    return first_other_line;
}

/// False if the footer has such a line already, so that this one belongs to another run.
bool read_footer_line(const Lines& lines, Footer& footer) {
    constexpr std::size_t kFewestDigits = 5;
    for (const auto& [label, member] : kFooterLabels) {
        const auto values = after_label(lines.text(), label);
        if (!values) {
            continue;
        }
        FooterLine& line = footer.*member;
        if (line) {
            return false;
        }
        line.number = lines.number();
        read_counts(*values, line.values);
        check_column_count(std::min(line.values.size(), kMostSeries));
        const std::size_t last_digits = lines.text().size() - 1 - lines.text().find_last_not_of("0123456789");
        const bool is_maximum = &line == &footer.maximum;
        if ((is_maximum || &line == &footer.overflows) && lines.is_unfinished() && last_digits > 0 &&
            last_digits < kFewestDigits) {
            throw bad_input("the file is cut short in {}; copy it again",
                            is_maximum ? "its maxima" : "the count of overflows");
        }
    }
    return true;
}

Footer read_footer(Lines& lines) {
    Footer footer;
    Lines end = lines;
    for (bool in_cycle_list = false; !lines.done() && !lines.is_far_from(end); lines.advance()) {
        const std::string_view line = lines.text();
        const bool is_known = is_footer_line(line) || line.starts_with("# Thread ");
        if (is_known && !read_footer_line(lines, footer)) {
            break;
        }
        if (const std::size_t heading = find_heading(line); is_known && heading != std::string_view::npos) {
            lines.skip(heading);
            return footer;
        }
        // A mailer wraps the long lists of cycle numbers, whose pieces then look like rows.
        in_cycle_list = line.starts_with("# Thread ") || (in_cycle_list && line.find_first_not_of("0123456789") == 5);
        if (is_known || in_cycle_list) {
            end = lines.next();
        } else if (starts_headed_run(lines) || starts_cyclictest_rows(lines) || starts_range_table(lines)) {
            break;
        }
    }
    if (footer.shared_maximum || footer.maximum) {
        lines = end;
    }
    return footer;
}

Error cut_table(std::string_view label) {
    return bad_input("the table is cut short: without its '{}' line the tail is unknown; give the whole output", label);
}

/// Whether the last column is the sum of the others, as -H prints it.
bool ends_in_sum(const std::vector<Histogram>& columns) {
    Histogram sum;
    std::for_each(columns.begin(), columns.end() - 1, [&](const Histogram& column) { sum.merge(column); });
    return sum == columns.back();
}

std::size_t count_threads(const Footer& footer, const std::vector<Histogram>& columns) {
    const FooterLine& per_thread = footer.minimum ? footer.minimum : footer.mean;
    std::size_t threads = per_thread ? per_thread.values.size() : columns.size();
    if (!per_thread) {
        threads = columns.empty() ? footer.maximum.values.size() : threads - (threads > 2 && ends_in_sum(columns));
    }
    const auto fits = [&](std::size_t values) { return values == threads || values == threads + 1; };
    if (!columns.empty() && (!fits(columns.size()) || (columns.size() > threads && !ends_in_sum(columns)))) {
        throw bad_input("line {}: it has {} values, but the rows have {} counts, and the last is not the sum of -H",
                        per_thread.number, threads, columns.size());
    }
    for (const FooterLine* line : {&footer.total, &footer.mean, &footer.maximum, &footer.overflows}) {
        if (*line && !fits(line->values.size())) {
            throw bad_input("line {}: it has {} values for {} threads; it is damaged, wrapped or cut short",
                            line->number, line->values.size(), threads);
        }
    }
    check_column_count(threads);
    return threads;
}

/// Whether the footer can be that of a thread whose samples all overflowed, or that had none.
bool all_overflowed(const Footer& footer, std::size_t thread) {
    constexpr double kFewestLikelyRows = 10;
    const auto figure = [&](const FooterLine& line) { return static_cast<double>(line.values[thread]); };
    if (!footer.overflows || !footer.minimum || !footer.mean) {
        return false;
    }
    const double count = figure(footer.overflows);
    const double spread = figure(footer.maximum) - figure(footer.minimum);
    const double above_minimum = figure(footer.mean) - figure(footer.minimum);
    // Many samples in rows that are gone pull the mean far below what the maximum alone gives to a few overflows.
    return count == 0 ? spread < 0
                      : figure(footer.minimum) >= kFewestLikelyRows && (count > 1 || spread == 0) &&
                            2 * (above_minimum + 1) >= spread / count;
}

/// Whether all the rows that held samples were taken out, as by grep or tail.
bool lacks_its_rows(const Footer& footer, const std::vector<Histogram>& columns, std::size_t threads) {
    if (!footer.maximum || std::ranges::any_of(columns, &Histogram::count)) {
        return false;
    }
    if (footer.total) {
        return std::ranges::max(footer.total.values) > 0;
    }
    for (std::size_t thread = 0; thread < threads; ++thread) {
        if (!all_overflowed(footer, thread)) {
            return footer.minimum || columns.empty();
        }
    }
    return false;
}

void add_threads(Result& result, CountTable& table, const Footer& footer, std::int64_t unit_ns) {
    const std::size_t threads = count_threads(footer, table.columns());
    const bool is_summary = lacks_its_rows(footer, table.columns(), threads);
    if (!is_summary && !footer.shared_maximum && !footer.overflows) {
        throw cut_table("# Histogram Overflows:");
    }
    table.columns().resize(threads);
    for (std::size_t thread = 0; thread < threads; ++thread) {
        const auto stated_ns = [&](const FooterLine& line) {
            return line ? std::optional(scaled_ns(line.values[thread], unit_ns)) : std::nullopt;
        };
        Stated stated{.overflows_from_ns = table.end_ns(), .resolution_ns = unit_ns};
        if (footer.total) {
            stated.in_rows = footer.total.values[thread];
        }
        stated.overflows = footer.overflows ? footer.overflows.values[thread] : 0;
        Series series{.stage = "user",
                      .histogram = std::move(table.columns()[thread]),
                      .min_ns = stated_ns(footer.minimum),
                      .max_ns = stated_ns(footer.maximum),
                      .mean_ns = stated_ns(footer.mean)};
        if (!is_summary) {
            add_series(result, std::move(series), stated);
        } else if (series.min_ns > series.max_ns && series.max_ns == 0) {
            add_summary(result, {std::move(series), 0});
        } else {
            const auto count =
                stated.in_rows && footer.overflows ? std::optional(*stated.in_rows + stated.overflows) : std::nullopt;
            add_summary(result, {std::move(series), count, unit_ns});
        }
    }
}

void apply_shared_maximum(Result& result, std::int64_t max_ns, std::int64_t rows_end_ns) {
    const bool overflowed = max_ns >= rows_end_ns;
    if (overflowed) {
        add_warning(result,
                    "this cyclictest counts no overflows, and its one maximum lies beyond the rows: every thread is "
                    "given that maximum, and the percentiles are too low");
    }
    for (Series& series : result.series) {
        if (series.count() > 0 && (overflowed || series.histogram.buckets().back().low_ns == max_ns)) {
            series.max_ns = std::max(max_ns, series.min_ns.value_or(max_ns));
        }
    }
}

void apply_column_note(Series& series, const Value& note) {
    series.name = note["name"].as_string();
    series.stage = note["stage"].as_string();
    if (!note["cpu"].is_null()) {
        series.cpu = static_cast<int>(parse_integer(to_json(note["cpu"]), 0, kLargestCpuInFile));
    }
    if (!note["missed"].is_null()) {
        series.missed +=
            parse_integer(to_json(note["missed"]), 0, kUnbounded - static_cast<std::int64_t>(series.missed));
    }
    // The footer must hold a number where the figure was not known.
    for (const Value& figure : note["estimated"].items()) {
        series.min_ns = figure == Value("min") ? std::nullopt : series.min_ns;
        series.mean_ns = figure == Value("mean") ? std::nullopt : series.mean_ns;
        series.max_ns = figure == Value("max") ? std::nullopt : series.max_ns;
    }
    if (note["unbounded"] == Value(true) && series.count() > 0) {
        const Bucket last = series.histogram.buckets().back();
        Histogram open;
        for (const Bucket& bucket : series.histogram.buckets()) {
            open.add(bucket == last ? Bucket{last.low_ns, kUnbounded, last.count} : bucket);
        }
        series.histogram = std::move(open);
    }
}

void apply_run_note(Result& result, const Value& note) {
    result.label = note["label"].as_string();
    if (!note["simulated"].is_null()) {
        result.simulated = note["simulated"].as_bool();
    }
    result.complete = note["complete"].is_null() || note["complete"].as_bool();
    result.conditions = note["conditions"].members();
}

/// Restores what `show --format cyclictest` wrote above the table.
void apply_notes(Result& result, const LinesAbove& above) {
    std::size_t column = 0;
    for (const LinesAbove::Line& line : above.lines()) {
        with_context(fmt::format("line {}", line.number), [&] {
            if (const auto run = after_label(line.text, kRunNote)) {
                apply_run_note(result, parse_json(*run));
                column = 0;
            } else if (const auto note = after_label(line.text, kColumnNote); note && column < result.series.size()) {
                apply_column_note(result.series[column++], parse_json(*note));
            }
        });
    }
}

/// A bucket takes 24 bytes, and its cell may take only 7.
void keep_within_memory(Result& result, CountTable& table, std::uint64_t text_bytes) {
    constexpr std::uint64_t kAllowance = 18U << 20;
    if (const auto share = table.fit_into(kAllowance + text_bytes * 29 / 10)) {
        add_warning(result,
                    fmt::format("the table is very large, so rows of its tail were joined, up to 1/{} of their latency",
                                *share));
    }
}

}  // namespace

bool starts_cyclictest(const Lines& lines) {
    if (find_heading(lines.text()) == std::string_view::npos) {
        return false;
    }
    // A page of notes may have the same heading.
    const Lines next = lines.next();
    return next.done() || is_footer_line(next.text()) || (is_digit(next.text()[0]) && !starts_range_table(next));
}

bool starts_cyclictest_rows(const Lines& lines) {
    std::string_view line = lines.text();
    const auto is_padded = [](std::string_view word, std::size_t width) {
        return word.size() >= width && std::ranges::all_of(word, is_digit);
    };
    return line.starts_with('0') && is_padded(take_word(line), 5) && is_padded(take_word(line), 6);
}

bool starts_cyclictest_footer(const Lines& lines) {
    return (after_label(lines.text(), "# Total:") || after_label(lines.text(), "# Min Latencies:")) &&
           is_footer_line(lines.next().text());
}

Result read_cyclictest(Lines& lines, const Surroundings& around) {
    const bool is_own = around.above.last_after(kRunNote).has_value();
    const CyclictestUnit unit(around);
    const std::int64_t unit_ns = is_own ? kMicrosecond : unit.ns();
    if (find_heading(lines.text()) != std::string_view::npos) {
        lines.advance();
    }
    Result result = imported_result("cyclictest");
    CountTable table(unit_ns);
    const std::uint64_t start = lines.offset();
    const std::size_t other_line = read_cyclictest_rows(lines, unit_ns, table);
    keep_within_memory(result, table, lines.offset() - start);
    const Footer footer = read_footer(lines);
    if (!footer.shared_maximum && !footer.maximum) {
        throw cut_table("# Max Latencies:");
    }
    add_threads(result, table, footer, unit_ns);
    if (footer.shared_maximum) {
        apply_shared_maximum(result, scaled_ns(footer.shared_maximum.values[0], unit_ns), table.end_ns());
    }
    if (other_line != 0 && !footer.total) {
        add_warning(result, fmt::format("line {} is no row, and no total shows whether rows are missing", other_line));
    }
    if (footer.break_value) {
        note_cyclictest_break(result);
    }
    if (is_own) {
        apply_notes(result, around.above);
    } else {
        unit.check(result, true);
    }
    return result;
}

}  // namespace bc635
