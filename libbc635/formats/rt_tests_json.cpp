#include <algorithm>
#include <numeric>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/json_threads.hpp"
#include "libbc635/formats/lines.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/oslat.hpp"

namespace bc635 {
namespace {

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
    Result result = read_json_header(file, tool);
    const std::size_t threads = file["thread"].members().size();
    if (!file["num_threads"].is_null() && file["num_threads"] != Value(threads)) {
        add_warning(result, fmt::format("num_threads disagrees with the {} threads that the file holds", threads));
    }
    return result;
}

/// The tests share one shape, and only the command names them.
std::string_view rt_test_name(const Value& file) {
    std::string_view command = text_or_nothing(file["cmdline:"]);
    const std::string_view program = take_word(command);
    for (const char* name : {"signaltest", "cyclicdeadline", "pmqtest", "ptsematest", "sigwaittest", "svsematest"}) {
        if (program.ends_with(name)) {
            return name;
        }
    }
    return "cyclictest";
}

Result read_cyclictest_json(const Value& file, JsonThreads& all) {
    const std::string_view tool = rt_test_name(file);
    Result result = read_rt_tests_header(file, tool);
    const std::int64_t unit_ns = file["resolution_in_ns"] == Value(1) ? 1 : kMicrosecond;
    std::vector<JsonThread> threads = all.read(file, "thread", unit_ns, unit_ns);
    const std::int64_t rows = flag_value(file, {"-h", "-H", "--histogram", "--histofall"});
    const std::int64_t rows_end_ns = std::max(rows * unit_ns, rows_end_of(threads));
    // Only with a histogram do all threads have the same interval.
    if (const std::int64_t interval_us = flag_value(file, {"-i", "--interval"});
        interval_us > 0 && rows_end_ns > 0 && tool == "cyclictest") {
        result.conditions.set("period_ns", interval_us * kMicrosecond);
    }
    for (JsonThread& thread : threads) {
        add_counted_thread(result, std::move(thread), "cycles", unit_ns, rows_end_ns);
    }
    return result;
}

Result read_oslat_json(const Value& file, JsonThreads& all) {
    Result result = read_rt_tests_header(file, "oslat");
    const bool has_decimals = all.keys_have_decimals();
    OslatScale scale{.resolution_ns = has_decimals ? 1 : kMicrosecond};
    std::vector<JsonThread> threads =
        all.read(file, "thread", kMicrosecond, scale.resolution_ns, JsonThreads::Key::kHighEdge);
    const std::string_view version = text_or_nothing(file["rt_test_version:"]);
    scale.rows_too_high = oslat_rounds_rows_up(version);
    scale.rounds_extremes_up = version < "2.7" && version != "2.10";
    const std::string_view command = text_or_nothing(file["cmdline:"]);
    scale.has_bias = has_text(command, " -B") || has_text(command, " --bias");
    scale.open_label_ns = rows_end_of(threads);
    scale.width_ns = flag_value(file, {"-W", "--bucket-width"});
    // The width divides every label, which bounds it where the flag has a form that was not understood.
    std::int64_t divisor_ns = 0;
    for (const JsonThread& thread : threads) {
        for (const Bucket& row : thread.rows.buckets()) {
            divisor_ns = std::gcd(divisor_ns, row.high_ns);
        }
    }
    if (scale.width_ns == 0) {
        scale.width_ns = has_decimals || has_text(command, "W") ? divisor_ns : kMicrosecond;
    }
    for (JsonThread& thread : threads) {
        add_oslat_core(result, std::move(thread.series), std::exchange(thread.rows, {}), scale);
    }
    // The header's times include the pre-heating.
    if (const Value& seconds = (*threads.front().fields)["duration"]; seconds.is_number() && seconds.as_number() > 0) {
        result.duration_ns = scaled_ns(seconds.as_number(), kSecond);
    }
    return result;
}

}  // namespace

Result read_rt_tests_json(const Value& file, JsonThreads& threads) {
    if (file["file_version"] != Value(1) && file["file_version"] != Value(2)) {
        throw bad_input("file_version is {}, and this release reads versions 1 and 2",
                        quote(to_json(file["file_version"])));
    }
    if (!file["thread"].is_object() || file["thread"].members().empty()) {
        throw bad_input("it has no threads; give the --json file of a test such as cyclictest or oslat");
    }
    if (is_rtla_json(file)) {
        return read_rtla_json(file, threads);
    }
    return file["thread"].members().front().second["freq"].is_null() ? read_cyclictest_json(file, threads)
                                                                     : read_oslat_json(file, threads);
}

}  // namespace bc635
