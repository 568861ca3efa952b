#include "libbc635/formats/rtla.hpp"

#include <algorithm>
#include <utility>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/summary.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {

std::int64_t rtla_unit(Result& result, std::string_view stated, const ReadOptions& options) {
    if (const auto unit_ns = unit_named(take_word(stated))) {
        return *unit_ns;
    }
    if (!options.unit_ns) {
        add_warning(result, "the line with rtla's unit is missing, so microseconds were taken; --unit ns changes that");
    }
    return options.unit_ns.value_or(kMicrosecond);
}

void add_rtla_column(Result& result, Series series, const Histogram& rows, const RtlaScale& scale, std::int64_t over,
                     std::optional<std::int64_t> count) {
    Stated stated{.overflows = static_cast<std::uint64_t>(over),
                  .overflows_from_ns = scale.rows_end_ns,
                  .resolution_ns = scale.unit_ns};
    if (count) {
        stated.in_rows = std::max<std::int64_t>(*count - over, 0);
    }
    // osnoise knows each sample only by the low edge of its bucket.
    const bool states_edges = series.stage == "gap" && scale.width_ns > scale.unit_ns;
    stated.resolution_ns = states_edges ? scale.width_ns : scale.unit_ns;
    if (scale.width_ns == 0) {
        // Only the first row is there, and its width is not known, so it cannot be told from the overflows.
        series.histogram.add({0, series.max_ns ? *series.max_ns + scale.unit_ns : kUnbounded, rows.count()});
    } else {
        series.histogram.reserve(rows.buckets().size() + 1);
        for (const Bucket& row : rows.buckets()) {
            series.histogram.add({row.low_ns, scaled_ns(row.low_ns + scale.width_ns, 1), row.count});
        }
        const std::int64_t rows_end_ns = scale.rows_end_ns - scale.unit_ns + scale.width_ns;
        if (over > 0 && series.max_ns.value_or(kUnbounded) >= rows_end_ns) {
            stated.overflows_from_ns = scaled_ns(rows_end_ns, 1);
        }
    }
    add_series(result, std::move(series), stated);
    if (states_edges) {
        Series& added = result.series.back();
        added.min_ns = added.max_ns = std::nullopt;
        added.mean_ns.reset();
    }
}

void note_rtla_stop(Result& result, const Lines& below) {
    std::optional<std::int64_t> cpu;
    visit_lines_below(below, [&](std::string_view line) {
        if (after_inner_label(line, "hit stop tracing") && std::exchange(result.complete, false)) {
            add_warning(result, "rtla stopped early, at its threshold");
        }
        if (auto rest = after_inner_label(line, "## CPU")) {
            cpu = to_integer(take_word(*rest));
        }
        const auto of_irq = after_label(line, "IRQ latency:");
        std::string_view rest = of_irq.value_or(after_label(line, "Thread latency:").value_or(""));
        const auto us = to_number(take_word(rest));
        if (!cpu || !us || *us < 0 || take_word(rest) != "us") {
            return;
        }
        for (Series& series : result.series) {
            if (series.cpu == cpu && series.stage == (of_irq ? "irq" : "thread")) {
                include_stated_latency(series, scaled_ns(*us, kMicrosecond), kMicrosecond);
            }
        }
    });
}

std::optional<RtlaTopRow> start_rtla_top_row(std::string_view line) {
    if (line.empty() || !is_digit(line[0])) {
        return std::nullopt;
    }
    const std::int64_t cpu = to_integer(take_word(line)).value_or(-1);
    line = after_label(line, " #").value_or("");
    const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
    const std::int64_t count = to_integer(line.substr(0, digits)).value_or(-1);
    if (cpu < 0 || cpu > kLargestCpuInFile || count < 0) {
        return std::nullopt;
    }
    return RtlaTopRow{static_cast<int>(cpu), count, trim(line.substr(digits))};
}

}  // namespace bc635
