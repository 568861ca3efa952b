#pragma once

#include <bc635/error.hpp>
#include <bc635/result.hpp>

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "libbc635/base/file.hpp"

/// What the tests of results and of their views share.
namespace bc635::samples {

/// Spread evenly over the decades from 100 ns to 10 s.
inline std::vector<std::int64_t> random_latencies(std::mt19937_64& random, std::size_t count) {
    std::uniform_real_distribution<double> exponent(2, 10);
    std::vector<std::int64_t> values(count);
    for (std::int64_t& value : values) {
        value = std::llround(std::pow(10, exponent(random)));
    }
    return values;
}

inline Series series_of(const std::vector<std::int64_t>& values) {
    Series series;
    for (const std::int64_t value : values) {
        series.add_sample(value);
    }
    return series;
}

inline Histogram histogram_of(const std::vector<Bucket>& buckets) {
    Histogram histogram;
    for (const Bucket& bucket : buckets) {
        histogram.add(bucket);
    }
    return histogram;
}

inline std::string project_file(const char* path) {
    return read_file(Path(BC635_SOURCE_DIR) / path, 1U << 20);
}

/// The text with a few bytes replaced, dropped or doubled.
inline std::string damaged(std::string text, std::mt19937_64& random) {
    constexpr std::string_view kTroublesome = "0199-.e,<=\"[]{} \n\x1b\xff";
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
        const std::size_t at = random() % text.size();
        const std::string other(1, kTroublesome[random() % kTroublesome.size()]);
        text.replace(at, 1, random() % 2 == 0 ? other : std::string(random() % 2 * 12, text[at]));
    }
    return text;
}

inline testing::AssertionResult contains(const std::string& text, std::string_view part) {
    return testing::AssertionResult(text.find(part) != std::string::npos) << "'" << part << "' in:\n" << text;
}

/// Whether the call throws an Error that has these words.
inline testing::AssertionResult refuses(const std::function<void()>& call, std::string_view words) {
    try {
        call();
    } catch (const Error& error) {
        return contains(error.what(), words);
    }
    return testing::AssertionFailure() << "nothing was thrown, where '" << words << "' was expected";
}

}  // namespace bc635::samples
