#include "analysis/views/cyclictest_text.hpp"

#include <gtest/gtest.h>

namespace bc635 {

TEST(CyclictestText, ALineIsAsCyclictestPrintsIt) {
    EXPECT_EQ(format_cyclictest_line({1, 21013, 0, 1500}, {5, 67, 71, 78, 105}, {}),
              "T: 1 (21013) P: 0 I:1500 C:      5 Min:     67 Act:   71 Avg:   78 Max:     105\n");
    EXPECT_EQ(format_cyclictest_line({0, 21149, 0, 1000}, {}, {.nanoseconds = true}),
              "T: 0 (21149) P: 0 I:1000 C:      0 Min:1000000 Act:       0 Avg:       0 Max:       0\n");
    EXPECT_TRUE(format_cyclictest_line({}, {}, {.smis = 3}).ends_with("Max:       0 SMI:       3\n"));
}

TEST(CyclictestText, TheSumIsInRowsTotalsMaximaAndOverflowsOnly) {
    const CyclictestColumn first{
        .minimum = 0, .mean = 5, .maximum = 9, .rows = {{0, 1}, {1, 2}}, .overflows = 3, .overflow_cycles = {0, 4}};
    const CyclictestColumn second{.minimum = 1, .mean = 1, .maximum = 1, .rows = {{1, 6}}};
    EXPECT_EQ(format_cyclictest_table({first, second}, {.rows = 2, .with_sum = true, .smis = 7}),
              "# Histogram\n"
              "000000 000001\t000000\t000001\n"
              "000001 000002\t000006\t000008\n"
              "# Total: 000000003 000000006 000000009\n"
              "# Min Latencies: 00000 00001\n"
              "# Avg Latencies: 00005 00001\n"
              "# Max Latencies: 00009 00001 00009\n"
              "# Histogram Overflows: 00003 00000 00003\n"
              "# Histogram Overflow at cycle number:\n"
              "# Thread 0: 00000 00004 # 00001 others\n"
              "# Thread 1:\n"
              "# SMIs: 00007 00007\n\n");
}

}  // namespace bc635
