// The layout of cyclictest 2.4's text. Figures are in its unit: whole microseconds, or nanoseconds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bc635 {

/// One thread's figures.
struct CyclictestColumn {
    std::uint64_t count = 0;
    std::uint64_t minimum = 1'000'000;  ///< What it prints for a thread without samples.
    std::uint64_t latest = 0;
    std::uint64_t mean = 0;
    std::uint64_t maximum = 0;
    std::map<std::int64_t, std::uint64_t> rows;  ///< Those that are not empty.
    std::uint64_t overflows = 0;
    std::vector<std::uint64_t> overflow_cycles;  ///< The sample numbers of the first overflows.
};

struct CyclictestLayout {
    std::int64_t rows = 0;
    bool with_sum = false;  ///< As for -H.
    bool nanoseconds = false;
    std::optional<std::uint64_t> smis;
};

struct CyclictestThread {
    int number = 0;
    int id = 0;
    int priority = 0;
    std::int64_t interval_us = 0;
};

/// From "# Histogram" to the empty line after the footer.
std::string format_cyclictest_table(const std::vector<CyclictestColumn>& columns, const CyclictestLayout& layout);
/// "T: 0 ( 1234) P:80 I:1000 C: ..."
std::string format_cyclictest_line(const CyclictestThread& thread, const CyclictestColumn& column,
                                   const CyclictestLayout& layout);

}  // namespace bc635
