#include <bc635/result.hpp>

#include <cmath>
#include <functional>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/culprits.hpp"
#include "libbc635/result/result_format.hpp"
#include "libbc635/result/result_parts.hpp"
#include "libbc635/result/timeline.hpp"

namespace bc635 {
namespace {

/// Converts a member, naming it in any error.
template <typename Convert>
auto required(const Value& object, std::string_view key, const Convert& convert) {
    return with_context(key, [&] { return std::invoke(convert, object[key]); });
}

template <typename Convert>
auto nullable(const Value& object, std::string_view key, const Convert& convert) {
    return object[key].is_null() ? std::nullopt : std::optional(required(object, key, convert));
}

std::int64_t integer_within(const Value& value, std::int64_t min, std::int64_t max) {
    const std::int64_t number = value.as_integer();
    if (number < min || number > max) {
        throw bad_input("{} is outside {} to {}", number, min, max);
    }
    return number;
}

constexpr auto as_text = &Value::as_string;
constexpr auto as_flag = &Value::as_bool;

std::int64_t as_time(const Value& value) {
    return parse_time(value.as_string());
}
std::int64_t as_ns(const Value& value) {
    return integer_within(value, -kLargestValueNs, kLargestValueNs);
}
double as_fractional_ns(const Value& value) {
    if (std::abs(value.as_number()) > static_cast<double>(kLargestValueNs)) {
        throw bad_input("{} is outside {} to {}", value.as_number(), -kLargestValueNs, kLargestValueNs);
    }
    return value.as_number();
}
std::int64_t as_length(const Value& value) {
    return integer_within(value, 0, kLargestValueNs);
}
std::uint64_t as_count(const Value& value) {
    return integer_within(value, 0, kUnbounded);
}
int as_cpu(const Value& value) {
    return static_cast<int>(integer_within(value, 0, kLargestCpuInFile));
}
int as_priority(const Value& value) {
    return static_cast<int>(integer_within(value, -100, 139));
}
Value as_object(const Value& value) {
    return value.members();
}
Value as_conditions(const Value& value) {
    if (value["period_ns"].is_integer()) {
        required(value, "period_ns", as_ns);
    }
    return as_object(value);
}

const Value::Array& as_triple(const Value& value, std::string_view shape) {
    if (!value.is_array() || value.items().size() != 3) {
        throw bad_input("expected {}, found {}", shape, quote(to_json(value)));
    }
    return value.items();
}

void add_bucket_row(Histogram& histogram, std::int64_t& reached_ns, const Value& row) {
    const Value::Array& cells = as_triple(row, "[low_ns, high_ns, count]");
    const Bucket bucket{as_ns(cells[0]), cells[1].is_null() ? kUnbounded : as_ns(cells[1]), as_count(cells[2])};
    if (bucket.low_ns < reached_ns) {
        throw bad_input("{} overlaps the bucket before it, or is out of order", to_json(row));
    }
    reached_ns = bucket.high_ns;
    histogram.add(bucket);
}

Histogram as_histogram(const Value& value) {
    Histogram histogram;
    std::int64_t reached_ns = -kUnbounded;
    for (const Value& row : value.items()) {
        add_bucket_row(histogram, reached_ns, row);
    }
    return histogram;
}

std::vector<TimelineSlot> as_timeline(const Value& value) {
    std::vector<TimelineSlot> timeline;
    if (value.is_null()) {
        return timeline;
    }
    const std::int64_t start_ns = required(value, "start", as_time);
    const std::int64_t length_ns =
        required(value, "slot_ns", [](const Value& length) { return integer_within(length, 1, 3650 * kDay); });
    for (const Value& row : value["slots"].items()) {
        const Value::Array& cells = as_triple(row, "[slot, count, max_ns]");
        const std::int64_t slot =
            integer_within(cells[0], 0, (kUnbounded - std::max<std::int64_t>(start_ns, 0)) / length_ns - 1);
        merge_timeline(timeline, {{start_ns + slot * length_ns, length_ns, as_count(cells[1]), as_ns(cells[2])}});
    }
    return timeline;
}

Series::Detail detail_of(const Value& series) {
    if (!nullable(series, "summary", as_flag).value_or(false)) {
        return Series::Detail::kHistogram;
    }
    return series["count"].is_null() ? Series::Detail::kUncounted : Series::Detail::kSummary;
}

void check_consistency(const Series& series, const Value& value) {
    if (!series.is_counted() && !series.max_ns) {
        throw bad_input("a summary without a count needs max_ns");
    }
    const std::uint64_t stated_count = series.is_counted() ? required(value, "count", as_count) : 0;
    if (series.count() != stated_count) {
        throw bad_input("count is {}, but the buckets hold {}", stated_count, series.count());
    }
    if (series.missed_histogram.count() > series.missed) {
        throw bad_input("missed is {}, but missed_buckets hold {}", series.missed, series.missed_histogram.count());
    }
    if (series.min_ns && series.max_ns && *series.min_ns > *series.max_ns) {
        throw bad_input("min_ns is above max_ns");
    }
}

std::optional<ThreadSettings> thread_settings_in(const Value& series) {
    if (series["thread"].is_null()) {
        return std::nullopt;
    }
    return ThreadSettings{required(series, "thread", as_cpu), required(series, "period_ns", as_length),
                          required(series, "policy", as_text), required(series, "priority", as_priority)};
}

Series unchecked_series(const Value& value) {
    Series series{
        .name = nullable(value, "name", as_text).value_or("latency"),
        .stage = nullable(value, "stage", as_text).value_or("unknown"),
        .cpu = nullable(value, "cpu", as_cpu),
        .histogram = required(value, "buckets", as_histogram),
        .missed_histogram = required(value, "missed_buckets", as_histogram),
        .missed = nullable(value, "missed", as_count).value_or(0),
        .unarmed = nullable(value, "unarmed", as_count).value_or(0),
        .overruns = nullable(value, "overruns", as_count).value_or(0),
        .early = nullable(value, "early", as_count).value_or(0),
        .spurious = nullable(value, "spurious", as_count).value_or(0),
        .min_ns = nullable(value, "min_ns", as_ns),
        .max_ns = nullable(value, "max_ns", as_ns),
        .mean_ns = nullable(value, "mean_ns", as_fractional_ns),
        .stddev_ns = nullable(value, "stddev_ns", as_fractional_ns),
        .max_at_unix_ns = nullable(value, "max_at", as_time),
        .timeline = required(value, "timeline", as_timeline),
        .thread = thread_settings_in(value),
    };
    series.detail = detail_of(value);
    return series;
}

Series as_series(const Value& value) {
    Series series = unchecked_series(value);
    check_consistency(series, value);
    return series;
}

Event as_event(const Value& value) {
    return {required(value, "time", as_time), required(value, "kind", as_text), nullable(value, "amount_ns", as_ns)};
}

/// Converts each element of a member, naming the element in any error.
template <typename Convert>
auto list_of(const Value& object, std::string_view key, const Convert& convert) {
    std::vector<decltype(required(object, key, convert))> list;
    try {
        for (const Value& item : object[key].items()) {
            list.push_back(std::invoke(convert, item));
        }
    } catch (const Error& error) {
        throw in_context(fmt::format("{}[{}]", key, list.size()), error);
    }
    return list;
}

/// Few enough that the sum of all cannot overflow.
std::uint64_t as_spike_count(const Value& value) {
    return integer_within(value, 0, kLargestValueNs / kMostSpikesInFile);
}

Cause as_cause(const Value& value) {
    const auto as_pid = [](const Value& pid) { return static_cast<int>(integer_within(pid, 0, 1 << 30)); };
    return {.kind = required(value, "kind", as_text),
            .name = nullable(value, "name", as_text).value_or(""),
            .duration_ns = nullable(value, "duration_ns", as_length).value_or(0),
            .pid = nullable(value, "pid", as_pid),
            .policy = nullable(value, "policy", as_text).value_or(""),
            .priority = nullable(value, "priority", as_priority),
            .stack = list_of(value, "stack", as_text),
            .owner = nullable(value, "owner", as_text).value_or("")};
}

Spike as_spike(const Value& value) {
    Spike spike{required(value, "time", as_time), nullable(value, "cpu", as_cpu),
                nullable(value, "stage", as_text).value_or("unknown"), required(value, "latency_ns", as_length),
                list_of(value, "causes", as_cause)};
    cut_details(spike);
    return spike;
}

StackShare as_stack_share(const Value& value) {
    StackShare share{list_of(value, "stack", as_text), required(value, "spikes", as_spike_count),
                     required(value, "total_ns", as_length)};
    cut_stack(share.stack);
    return share;
}

Culprit as_culprit(const Value& value) {
    Culprit culprit{.kind = required(value, "kind", as_text),
                    .name = nullable(value, "name", as_text).value_or(""),
                    .spikes = required(value, "spikes", as_spike_count),
                    .total_ns = required(value, "total_ns", as_length),
                    .worst_ns = required(value, "worst_ns", as_length),
                    .policy = nullable(value, "policy", as_text).value_or(""),
                    .priority = nullable(value, "priority", as_priority),
                    .call = nullable(value, "call", as_text).value_or(""),
                    .owner = nullable(value, "owner", as_text).value_or(""),
                    .stacks = list_of(value, "stacks", as_stack_share)};
    cut_text(culprit.owner, Cause::kLongestOwner);
    if (culprit.stacks.size() > Culprit::kMostStacks || spikes_with_stacks(culprit) > culprit.spikes) {
        throw bad_input("stacks: expected at most {}, with no more spikes than the culprit", Culprit::kMostStacks);
    }
    return culprit;
}

SpikeLog checked_spike_log(SpikeLog log) {
    if (std::max(log.kept.size(), log.culprits.size()) > kMostSpikesInFile) {
        throw bad_input("spikes, culprits: expected at most {} of each", kMostSpikesInFile);
    }
    if (log.culprits.empty()) {
        log.add(std::exchange(log.kept, {}));
    } else if (log.count() < log.kept.size()) {
        throw bad_input("the culprits account for {} spikes, but {} are listed", log.count(), log.kept.size());
    }
    return log;
}

void check_format(const Value& value) {
    if (value["format"] != Value(kResultFormat)) {
        throw bad_input(R"(not a result: "format" is not "{}")", kResultFormat);
    }
    const std::uint64_t version = required(value, "version", as_count);
    if (version != kResultVersion) {
        throw bad_input("the result has format version {}, and this release reads version {}; use a newer bc635",
                        version, kResultVersion);
    }
    if (!value["series"].is_array() || value["series"].items().size() > kMostSeries) {
        throw bad_input("series: expected an array of at most {} series", kMostSeries);
    }
}

}  // namespace

Result result_from_value(const Value& value) {
    check_format(value);
    return {
        .kind = nullable(value, "kind", as_text).value_or("latency"),
        .label = nullable(value, "label", as_text).value_or(""),
        .source = nullable(value, "source", as_text).value_or(""),
        .simulated = nullable(value, "simulated", as_flag),
        .complete = nullable(value, "complete", as_flag).value_or(true),
        .started_unix_ns = nullable(value, "started", as_time),
        .duration_ns = nullable(value, "duration_ns", as_length),
        .conditions = required(value, "conditions", as_conditions),
        .warnings = list_of(value, "warnings", as_text),
        .series = list_of(value, "series", as_series),
        .figures = required(value, "figures", as_object),
        .events = list_of(value, "events", as_event),
        .spikes = checked_spike_log({list_of(value, "spikes", as_spike), list_of(value, "culprits", as_culprit)}),
    };
}

bool ResultParts::take(JsonPath path, const Value& value) {
    const bool is_row = path.size() == 4 && path[0] == "series" && path[3] == kJsonItem &&
                        (path[2] == "buckets" || path[2] == "missed_buckets");
    const bool is_item = path.size() == 2 && (path[0] == "series" || path[0] == "spikes" || path[0] == "culprits");
    if ((!is_row && !is_item) || path[1] != kJsonItem) {
        return false;
    }
    try {
        if (!error_) {
            convert(path, value);
        }
    } catch (const Error& error) {
        const std::size_t index = path[0] == "series"   ? series_.size()
                                  : path[0] == "spikes" ? spikes_.kept.size()
                                                        : spikes_.culprits.size();
        error_ = in_context(fmt::format("{}[{}]", path[0], index), is_row ? in_context(path[2], error) : error);
    }
    return true;
}

void ResultParts::convert(JsonPath path, const Value& value) {
    if (path.size() > 2) {
        Rows& rows = rows_[path[2] == "buckets" ? 0 : 1];
        add_bucket_row(rows.histogram, rows.reached_ns, value);
    } else if (path[0] == "series") {
        if (series_.size() == kMostSeries) {
            throw bad_input("expected an array of at most {} series", kMostSeries);
        }
        Series series = unchecked_series(value);
        series.histogram = std::exchange(rows_[0], {}).histogram;
        series.missed_histogram = std::exchange(rows_[1], {}).histogram;
        check_consistency(series, value);
        series_.push_back(std::move(series));
    } else if (path[0] == "spikes" && spikes_.kept.size() <= kMostSpikesInFile) {
        spikes_.kept.push_back(as_spike(value));
    } else if (path[0] == "culprits" && spikes_.culprits.size() <= kMostSpikesInFile) {
        spikes_.culprits.push_back(as_culprit(value));
    }
}

Result ResultParts::finish(const Value& rest) {
    Result result = result_from_value(rest);
    if (error_) {
        throw Error(*error_);
    }
    result.series = std::move(series_);
    result.spikes = checked_spike_log(std::move(spikes_));
    return result;
}

}  // namespace bc635
