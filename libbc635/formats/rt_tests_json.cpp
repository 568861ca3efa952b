#include <algorithm>
#include <map>
#include <numeric>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

std::string_view text_or_nothing(const Value& value) {
    return value.is_string() ? std::string_view(value.as_string()) : "";
}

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

/// The number after the last of these flags, in any of the ways that getopt takes it. 0 if there is none.
std::int64_t flag_value(const Value& file, std::initializer_list<std::string_view> flags) {
    std::string_view command = text_or_nothing(file["cmdline:"]);
    std::int64_t value = 0;
    for (auto word = take_word(command); !word.empty(); word = take_word(command)) {
        for (const std::string_view flag : flags) {
            if (word.starts_with(flag)) {
                std::string_view rest = command;
                const std::string_view attached = word.substr(flag.size());
                const auto number = attached.empty() ? take_word(rest) : attached.substr(attached[0] == '=' ? 1 : 0);
                value = std::clamp<std::int64_t>(to_integer(number).value_or(0), 0, kSecond);
            }
        }
    }
    return value;
}

Result read_rt_tests_header(const Value& file, std::string_view tool) {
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
    const std::size_t threads = file["thread"].members().size();
    if (!file["num_threads"].is_null() && file["num_threads"] != Value(threads)) {
        add_warning(result, fmt::format("num_threads disagrees with the {} threads that the file holds", threads));
    }
    return result;
}

struct ThreadRecord {
    const Value* fields;
    Series series;
    Histogram keyed;  ///< A bucket of one nanosecond for each key.
};

std::int64_t member_count(const Value& value, std::string_view key) {
    if (!value.is_number() || value.as_number() < 0) {
        throw bad_input("{} is missing, or not a count", quote(key));
    }
    return value.as_integer();
}

/// `key_ns` is the unit of the histogram's keys, and `unit_ns` that of the other figures.
ThreadRecord read_thread(const Value& fields, std::int64_t key_ns, std::int64_t unit_ns) {
    ThreadRecord thread{&fields};
    // A tool that sorts keys puts "10" before "2".
    std::map<std::int64_t, std::uint64_t> counts;
    for (const auto& [key, count] : fields["histogram"].members()) {
        if (!counts.emplace(scaled_ns(parse_number(key, 0, 1e12), key_ns), member_count(count, key)).second) {
            throw bad_input("the histogram has {} twice", quote(key));
        }
    }
    for (const auto& [ns, count] : counts) {
        thread.keyed.add({ns - 1, ns, count});
    }
    if (const Value& cpu = fields["cpu"];
        cpu.is_number() && cpu.as_number() >= 0 && cpu.as_number() <= kLargestCpuInFile) {
        thread.series.cpu = static_cast<int>(cpu.as_integer());
    }
    if (thread.keyed.count() > 0 || fields["cycles"] != Value(0)) {
        thread.series.min_ns = scaled_ns(member_count(fields["min"], "min"), unit_ns);
        thread.series.max_ns = scaled_ns(member_count(fields["max"], "max"), unit_ns);
    }
    return thread;
}

/// In the order of their numbers.
std::vector<ThreadRecord> read_threads(const Value& file, std::int64_t key_ns, std::int64_t unit_ns) {
    std::map<std::pair<std::size_t, std::string_view>, const Value*> ordered;
    for (const auto& [name, fields] : file["thread"].members()) {
        ordered[{name.size(), name}] = &fields;
    }
    return mapped(ordered, [&](const auto& one) {
        return with_context("thread " + quote(one.first.second),
                            [&] { return read_thread(*one.second, key_ns, unit_ns); });
    });
}

std::int64_t highest_key_ns(const std::vector<ThreadRecord>& threads) {
    std::int64_t highest_ns = -1;
    for (const ThreadRecord& thread : threads) {
        highest_ns =
            thread.keyed.count() == 0 ? highest_ns : std::max(highest_ns, thread.keyed.buckets().back().high_ns);
    }
    return highest_ns;
}

void add_cyclictest_thread(Result& result, ThreadRecord& thread, std::int64_t unit_ns, std::int64_t rows_end_ns) {
    Series& series = thread.series;
    series.stage = "user";
    for (const Bucket& row : thread.keyed.buckets()) {
        series.histogram.add({row.high_ns, row.high_ns + unit_ns, row.count});
    }
    if (const Value& mean = (*thread.fields)["avg"]; !mean.is_null()) {
        series.mean_ns = scaled_ns(mean.as_number(), unit_ns);
    }
    // The file has no count of overflows. They are the cycles that the rows lack, if the maximum lies beyond the rows.
    const std::uint64_t cycles = member_count((*thread.fields)["cycles"], "cycles");
    const std::uint64_t overflows =
        cycles > series.count() && series.max_ns >= rows_end_ns ? cycles - series.count() : 0;
    add_series(result, std::move(series), {cycles - overflows, overflows, rows_end_ns, unit_ns});
}

Result read_cyclictest_json(const Value& file) {
    Result result = read_rt_tests_header(file, "cyclictest");
    const std::int64_t unit_ns = file["resolution_in_ns"] == Value(1) ? 1 : kMicrosecond;
    std::vector<ThreadRecord> threads = read_threads(file, unit_ns, unit_ns);
    const std::int64_t rows = flag_value(file, {"-h", "-H", "--histogram", "--histofall"});
    const std::int64_t highest_ns = highest_key_ns(threads);
    if (rows == 0 && highest_ns < 0) {
        add_warning(result, "it holds no histogram, so percentiles are known only to lie between the extremes; use -h");
    } else if (const std::int64_t interval_us = flag_value(file, {"-i", "--interval"}); interval_us > 0) {
        // Only with a histogram do all threads have the same interval.
        result.conditions.set("period_ns", interval_us * kMicrosecond);
    }
    for (ThreadRecord& thread : threads) {
        add_cyclictest_thread(result, thread, unit_ns,
                              std::max(rows * unit_ns, highest_ns < 0 ? 0 : highest_ns + unit_ns));
    }
    return result;
}

Result read_oslat_json(const Value& file) {
    Result result = read_rt_tests_header(file, "oslat");
    const Value::Object& first_rows = file["thread"].members().front().second["histogram"].members();
    const bool has_decimals = !first_rows.empty() && has_text(first_rows.front().first, ".");
    OslatScale scale{.resolution_ns = has_decimals ? 1 : kMicrosecond};
    std::vector<ThreadRecord> threads = read_threads(file, kMicrosecond, scale.resolution_ns);
    const std::string_view version = text_or_nothing(file["rt_test_version:"]);
    scale.rows_too_high = oslat_rounds_rows_up(version);
    scale.rounds_extremes_up = version < "2.7" && version != "2.10";
    const std::string_view command = text_or_nothing(file["cmdline:"]);
    scale.has_bias = has_text(command, " -B") || has_text(command, " --bias");
    scale.open_label_ns = highest_key_ns(threads);
    scale.width_ns = flag_value(file, {"-W", "--bucket-width"});
    // The width divides every label, which bounds it where the flag has a form that was not understood.
    std::int64_t divisor_ns = 0;
    for (const ThreadRecord& thread : threads) {
        for (const Bucket& row : thread.keyed.buckets()) {
            divisor_ns = std::gcd(divisor_ns, row.high_ns);
        }
    }
    if (scale.width_ns == 0) {
        scale.width_ns = has_decimals || has_text(command, "W") ? divisor_ns : kMicrosecond;
    }
    for (ThreadRecord& thread : threads) {
        add_oslat_core(result, std::move(thread.series), thread.keyed, scale);
    }
    // The header's times include the pre-heating.
    if (const Value& seconds = (*threads.front().fields)["duration"]; seconds.is_number() && seconds.as_number() > 0) {
        result.duration_ns = scaled_ns(seconds.as_number(), kSecond);
    }
    return result;
}

}  // namespace

Result read_rt_tests_json(const Value& file) {
    if (file["file_version"] != Value(1)) {
        throw bad_input("file_version is {}, and this release reads version 1", quote(to_json(file["file_version"])));
    }
    if (!file["thread"].is_object() || file["thread"].members().empty()) {
        throw bad_input("it has no threads; give the --json file of cyclictest or oslat");
    }
    check_column_count(file["thread"].members().size());
    return file["thread"].members().front().second["freq"].is_null() ? read_cyclictest_json(file)
                                                                     : read_oslat_json(file);
}

}  // namespace bc635
