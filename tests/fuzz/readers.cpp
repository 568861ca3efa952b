// Other tools' files, our own results and packet files, plain or compressed.
// Any bytes are either refused, or give a result that can be shown, and that survives JSON and CSV.
#include <bc635/error.hpp>

#include <algorithm>

#include "analysis/views/exports.hpp"
#include "analysis/views/result_text.hpp"
#include "cli/common/unpacking.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/load.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace bc635::fuzz {
namespace {

bool same_buckets(const Result& one, const Result& other) {
    return std::ranges::equal(one.series, other.series, {}, &Series::histogram, &Series::histogram);
}

/// A single late sample makes a table of a million rows, which would slow the search to a crawl. A cell has 18 digits.
bool fits_a_small_table(const Result& result) {
    return std::ranges::all_of(result.series, [](const Series& series) {
        return !series.has_samples() || (series.is_counted() && series.count() < 1'000'000'000'000'000'000U &&
                                         series.histogram.buckets().back().low_ns < kMillisecond);
    });
}

void check_writers(const Result& result) {
    require(same_buckets(result, parse_result(to_json(to_value(result)))), "JSON keeps every bucket");
    if (result.series.empty()) {
        return;
    }
    const std::string csv = format_csv(result);
    require_harmless(csv);
    require(same_buckets(result, parse_result(csv)), "CSV keeps every bucket");
    if (fits_a_small_table(result)) {
        std::vector<std::string> caveats;
        const std::string table = format_cyclictest(result, caveats);
        require_harmless(table);
        require(std::ranges::equal(result.series, parse_result(table).series, {}, &Series::count, &Series::count),
                "cyclictest's table keeps every sample");
    }
}

void read_and_show(std::string_view text, const ReadOptions& options) {
    Result result;
    try {
        result = cli::read_packed_result(file_with(text).get(), options);
        // Pooling refuses more than 2^63 samples.
        require_harmless(format_result(result, {RowScale::kLog}));
    } catch (const Error& error) {
        require_harmless(error.what());
        return;
    }
    check_writers(result);
}

}  // namespace
}  // namespace bc635::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    // The length chooses the flags, so that every input is also a plain file for `bc635ctl show`.
    bc635::ReadOptions options;
    if (size % 2 == 0) {
        options.unit_ns = size % 4 == 0 ? 1 : size % 8 == 2 ? bc635::kMicrosecond : bc635::kSecond;
    }
    if (size % 5 == 0) {
        options.column = size % 3 == 0 ? "latency" : "2";
    }
    if (size % 11 == 0) {
        options.decimal_mark = size % 3 == 0 ? '.' : ',';
    }
    if (size % 7 == 0) {
        options.run = 1 + size % 3;
    }
    if (size % 3 != 0) {
        options.packet_period_ns = bc635::kMillisecond;
    }
    options.packet_filter = size % 13 == 0 ? "udp" : "";
    options.prefer_table = size % 17 == 0;
    bc635::fuzz::read_and_show({reinterpret_cast<const char*>(data), size}, options);
    return 0;
}
