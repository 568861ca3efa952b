#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/samples.hpp"
#include "libbc635/formats/summary.hpp"

/// hwlatdetect records the longest gap of each window, if that passes its threshold.
namespace bc635 {
namespace {

bool is_hwlat_title(std::string_view line) {
    return after_label(line, "hwlatdetect: test duration").has_value();
}

bool is_hwlat_sample(std::string_view line) {
    return line.starts_with("ts:") && has_text(line, "inner:");
}

std::optional<std::int64_t> hwlat_number(std::string_view line, std::string_view label) {
    const std::string_view rest = after_inner_label(line, label).value_or("");
    return to_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
}

class HwlatReader {
public:
    Result read(Lines& lines) {
        Lines end = lines;
        for (const std::size_t first = lines.number(); !lines.done() && !lines.is_far_from(end); lines.advance()) {
            const std::string_view line = lines.text();
            if (lines.number() != first && is_hwlat_title(line)) {
                break;
            }
            if (read_sample(line) || read_statement(line)) {
                end = lines.next();
            } else if (starts_any_run(lines) || is_prompt(line)) {
                break;
            }
        }
        lines = end;
        return finish();
    }

private:
    bool read_sample(std::string_view line) {
        std::optional<std::int64_t> us;
        if (line.starts_with("ts:")) {
            const auto inner = hwlat_number(line, "inner:");
            const auto outer = hwlat_number(line, "outer:");
            us = inner && outer ? std::max(inner, outer)
                                : throw bad_input("the sample lacks inner: or outer:; it is damaged or cut short");
        } else if (recorded_ && to_number(take_word(line)) > 1e9) {
            // The earliest releases print a time, and one or two gaps.
            Counts gaps;
            read_counts(line, gaps);
            us = gaps.empty() ? std::nullopt : std::optional(std::ranges::max(gaps));
        }
        if (us) {
            // With --watch, those before the summary come again after it.
            (has_maximum_ ? listed_ : watched_).add(scaled_ns(*us, kMicrosecond));
        }
        return us.has_value();
    }

    bool read_statement(std::string_view line) {
        if (after_label(line, "Max Latency:") && !has_maximum_) {
            has_maximum_ = true;
            max_us_ = hwlat_number(line, "Max Latency:");
            return true;
        }
        for (const auto& [label, figure] :
             {std::pair("test duration", &seconds_), std::pair("Latency threshold:", &threshold_us_),
              std::pair("Sample window:", &window_us_), std::pair("Sample width:", &width_us_),
              std::pair("Samples recorded:", &recorded_)}) {
            if (const auto number = hwlat_number(line, label); number && !*figure) {
                *figure = number;
                return true;
            }
        }
        return false;
    }

    void add_conditions(Result& result) const {
        if (threshold_us_) {
            result.conditions.set("threshold_ns", scaled_ns(*threshold_us_, kMicrosecond));
        }
        if (seconds_ && has_maximum_) {
            result.duration_ns = scaled_ns(*seconds_, kSecond);
        }
        if (result.duration_ns && width_us_ > 0 && width_us_ <= window_us_) {
            const double share = static_cast<double>(*width_us_) / static_cast<double>(*window_us_);
            result.figures.set("observed_ns", scaled_ns(static_cast<double>(*seconds_) * share, kSecond));
        }
    }

    Result finish() const {
        Series series = (listed_.count() > 0 ? listed_ : watched_).series(kMicrosecond);
        series.stage = "gap";
        if (has_maximum_ ? !recorded_ : series.count() == 0) {
            throw bad_input("hwlatdetect printed no whole result; it was stopped, or the file is cut short");
        }
        Result result = imported_result("hwlatdetect");
        add_conditions(result);
        const std::int64_t stated_ns = scaled_ns(max_us_.value_or(0), kMicrosecond);
        const auto recorded = static_cast<std::uint64_t>(recorded_.value_or(0));
        if (recorded > series.count() || stated_ns > series.max_ns.value_or(0)) {
            // With --report the samples went to a file, and a mail quotes only some.
            add_summary(result, {{.stage = "gap", .max_ns = std::max(stated_ns, series.max_ns.value_or(0))},
                                 recorded > 0 ? std::optional(std::max(recorded, series.count())) : std::nullopt,
                                 kMicrosecond});
            return result;
        }
        if (series.count() > 0) {
            add_warning(result,
                        "hwlatdetect records only gaps above its threshold; the percentiles are of those alone");
        }
        result.series.push_back(std::move(series));
        return result;
    }

    SampleCounter watched_;
    SampleCounter listed_;
    bool has_maximum_ = false;
    std::optional<std::int64_t> max_us_;
    std::optional<std::int64_t> seconds_;
    std::optional<std::int64_t> threshold_us_;
    std::optional<std::int64_t> window_us_;
    std::optional<std::int64_t> width_us_;
    std::optional<std::int64_t> recorded_;
};

}  // namespace

bool starts_hwlatdetect(const Lines& lines) {
    const std::string_view line = lines.text();
    return is_hwlat_title(line) || is_hwlat_sample(line) ||
           (after_label(line, "Max Latency:") && after_label(lines.next().text(), "Samples recorded:"));
}

Result read_hwlatdetect(Lines& lines, const Surroundings& /*around*/) {
    return HwlatReader().read(lines);
}

}  // namespace bc635
