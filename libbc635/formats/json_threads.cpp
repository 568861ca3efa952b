#include "libbc635/formats/json_threads.hpp"

#include <algorithm>
#include <cmath>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/lines.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/summary.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kKeyParts = 1000;

/// From "Mon, 12 Jan 2026 12:52:32 +0100". Nothing for a time in another language.
std::optional<std::int64_t> mail_time(const Value& value) {
    constexpr std::string_view kMonths = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
    const std::vector<std::string_view> parts = words(text_or_nothing(value).substr(0, 64));
    if (parts.size() != 6 || parts[5].size() != 5) {
        return std::nullopt;
    }
    try {
        return parse_time(fmt::format("{}-{:02}-{:0>2}T{}{}:{}", parts[3], kMonths.find(parts[2]) / 4 + 1, parts[1],
                                      parts[4], parts[5].substr(0, 3), parts[5].substr(3)));
    } catch (const Error&) {
        return std::nullopt;
    }
}

Histogram rows_in_unit(std::vector<Bucket> rows, std::int64_t key_ns, JsonThreads::Key key) {
    for (Bucket& row : rows) {
        const std::int64_t ns = scaled_ns(row.low_ns / kKeyParts, key_ns) + row.low_ns % kKeyParts * key_ns / kKeyParts;
        row = key == JsonThreads::Key::kLowEdge ? Bucket{ns, ns + key_ns, row.count} : Bucket{ns - 1, ns, row.count};
    }
    // A tool that sorts keys puts "10" before "2".
    if (!std::ranges::is_sorted(rows, {}, &Bucket::low_ns)) {
        std::ranges::sort(rows, {}, &Bucket::low_ns);
    }
    if (const auto twin = std::ranges::adjacent_find(rows, {}, &Bucket::low_ns); twin != rows.end()) {
        throw bad_input("the histogram has the row at {} twice", format_duration(twin->low_ns));
    }
    return Histogram(std::move(rows));
}

Series stated_figures(const Value& fields, bool has_rows, std::int64_t unit_ns) {
    Series series;
    if (const Value& cpu = fields["cpu"];
        cpu.is_number() && cpu.as_number() >= 0 && cpu.as_number() <= kLargestCpuInFile) {
        series.cpu = static_cast<int>(cpu.as_integer());
    }
    if (has_rows || (fields["cycles"] != Value(0) && fields["count"] != Value(0))) {
        series.min_ns = scaled_ns(member_count(fields["min"], "min"), unit_ns);
        series.max_ns = scaled_ns(member_count(fields["max"], "max"), unit_ns);
    }
    return series;
}

}  // namespace

bool JsonThreads::take(JsonPath path, const Value& value) {
    if (path.size() != 4 || path[2] != "histogram" || (path[0] != "thread" && path[0] != "irq" && path[0] != "cpu")) {
        return false;
    }
    try {
        if (!error_) {
            add_row(path, value);
        }
    } catch (const Error& error) {
        error_ = in_context("thread " + quote(path[1]), error);
    }
    return true;
}

void JsonThreads::add_row(JsonPath path, const Value& count) {
    if (latest_ == nullptr || latest_->first.second != path[1] || latest_->first.first != path[0]) {
        if (latest_ != nullptr) {
            latest_->second.shrink_to_fit();
        }
        latest_ = &*rows_.try_emplace({path[0], path[1]}).first;
        check_column_count(rows_.size());
    }
    const std::int64_t key = std::llround(parse_number(path[3], 0, 1e12) * kKeyParts);
    has_decimals_ = has_decimals_ || has_text(path[3], ".");
    if (const std::uint64_t samples = member_count(count, path[3]); samples > 0) {
        latest_->second.push_back({key, 0, samples});
    }
}

std::vector<JsonThread> JsonThreads::read(const Value& file, const std::string& group, std::int64_t key_ns,
                                          std::int64_t unit_ns, Key key) {
    if (error_) {
        throw Error(*error_);
    }
    check_column_count(file[group].members().size());
    std::map<std::pair<std::size_t, std::string>, const Value*> ordered;
    for (const auto& [name, fields] : file[group].members()) {
        // The tests of two processes, such as pmqtest, measure at the receiver.
        ordered[{name.size(), name}] = fields["receiver"].is_object() ? &fields["receiver"] : &fields;
    }
    std::vector<JsonThread> threads;
    for (const auto& one : ordered) {
        const std::string& name = one.first.second;
        with_context("thread " + quote(name), [&] {
            Histogram rows = rows_in_unit(std::move(rows_[{group, name}]), key_ns, key);
            Series series = stated_figures(*one.second, rows.count() > 0, unit_ns);
            threads.push_back({one.second, std::move(series), std::move(rows)});
        });
    }
    return threads;
}

std::int64_t member_count(const Value& value, std::string_view key) {
    if (!value.is_number() || value.as_number() < 0) {
        throw bad_input("{} is missing, or not a count", quote(key));
    }
    return value.as_integer();
}

std::int64_t rows_end_of(const std::vector<JsonThread>& threads) {
    std::int64_t end_ns = 0;
    for (const JsonThread& thread : threads) {
        end_ns = thread.rows.count() == 0 ? end_ns : std::max(end_ns, thread.rows.buckets().back().high_ns);
    }
    return end_ns;
}

Result read_json_header(const Value& file, std::string_view tool) {
    Result result = imported_result(tool);
    result.started_unix_ns = mail_time(file["start_time"]);
    if (const auto end = mail_time(file["end_time"]); end && result.started_unix_ns && *end > *result.started_unix_ns) {
        result.duration_ns = std::min(*end - *result.started_unix_ns, 36'500 * kDay);
    }
    for (const auto& [key, theirs] : {std::pair("host", "nodename"), std::pair("kernel", "release")}) {
        if (file["sysinfo"][theirs].is_string()) {
            result.conditions.set(key, file["sysinfo"][theirs]);
        }
    }
    if (!file["return_code"].is_null() && file["return_code"] != Value(0)) {
        add_warning(result, fmt::format("{} ended with a return_code other than 0", tool));
    }
    return result;
}

void add_counted_thread(Result& result, JsonThread thread, std::string_view count_key, std::int64_t unit_ns,
                        std::int64_t rows_end_ns) {
    Series& series = thread.series;
    series.stage = "user";
    series.histogram = std::move(thread.rows);
    if (const Value& mean = (*thread.fields)["avg"]; !mean.is_null() && series.max_ns) {
        series.mean_ns = scaled_ns(mean.as_number(), unit_ns);
    }
    const Value& stated = (*thread.fields)[count_key];
    if (rows_end_ns == 0) {
        const auto count =
            stated.is_null() ? std::nullopt : std::optional<std::uint64_t>(member_count(stated, count_key));
        add_summary(result, {std::move(series), count, unit_ns});
        return;
    }
    // The overflows are the samples that the rows lack, if the maximum lies beyond the rows.
    const std::uint64_t count = member_count(stated, count_key);
    const std::uint64_t overflows = count > series.count() && series.max_ns >= rows_end_ns ? count - series.count() : 0;
    add_series(result, std::move(series), {count - overflows, overflows, rows_end_ns, unit_ns});
}

}  // namespace bc635
