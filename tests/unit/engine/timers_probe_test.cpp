#include <gtest/gtest.h>

#include "engine/probes/timers_accounts.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

TEST(TimersProbe, CountsOnlyTheMeasuredCpusTimersAlsoAcrossAWrap) {
    const auto x86 = [](const std::string& counts) {
        return parse_interrupts("CPU0 CPU2\n0: 9 9 IO-APIC 2-edge timer\nLOC: " + counts + " Local timer interrupts\n");
    };
    EXPECT_EQ(timer_interrupts_between(x86("5 4294967290"), x86("105 4"), {2}), 10U);
    EXPECT_EQ(timer_interrupts_between(x86("5 4294967290"), x86("105 4"), {0, 2}), 110U);
    EXPECT_EQ(timer_interrupts_between(x86("5 6"), x86("7 8"), {1}), std::nullopt);
    EXPECT_EQ(timer_interrupts_between(parse_interrupts("CPU0\n11: 40 GICv3 27 Level arch_timer\n"),
                                       parse_interrupts("CPU0\n11: 47 GICv3 27 Level arch_timer\n"), {0}),
              7U);
}

TEST(TimersProbe, SpacingRunsFromEntryToEntryAndSkipsGapsInTheTrace) {
    TimerCaseAccounts accounts{.elapsed_ns = 2 * kSecond, .interrupts = 5};
    std::optional<std::int64_t> last;
    accounts.add_traced(std::vector<TimerInterrupt>{{100, 110}, {300, 330}}, last);
    accounts.add_traced(std::vector<TimerInterrupt>{{700, 720}}, last);
    last.reset();
    accounts.add_traced(std::vector<TimerInterrupt>{{9000, 9060}}, last);
    const Value figures = accounts.figures();
    EXPECT_EQ(figures["interrupts_per_s"], Value(2.5));
    EXPECT_EQ(figures["interrupt_spacing_min_ns"], Value(200));
    EXPECT_EQ(figures["interrupt_spacing_max_ns"], Value(400));
    EXPECT_EQ(figures["interrupt_duration_mean_ns"], Value(30));
    EXPECT_TRUE(figures["sleeper_lateness_max_ns"].is_null());
}

}  // namespace
}  // namespace bc635
