#include <gtest/gtest.h>

#include <csignal>
#include <random>
#include <thread>

#include "engine/system/allowance.hpp"
#include "engine/system/background_thread.hpp"
#include "engine/system/clock_steps.hpp"
#include "engine/system/cpus.hpp"
#include "engine/system/realtime.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

TEST(Allowance, EarnsItsPartOfTheTimeUpToItsReserve) {
    Allowance allowance(4, 500);
    EXPECT_EQ(allowance.left_ns(10'000), 500);
    allowance.spend(9000);
    EXPECT_EQ(allowance.left_ns(10'000), 0);
    EXPECT_EQ(allowance.left_ns(10'400), 100);
    allowance.spend(30);
    EXPECT_EQ(allowance.left_ns(10'800), 170);
    EXPECT_EQ(allowance.left_ns(99'000), 500);
}

TEST(BackgroundThread, TakesNoSignalButItsOwnFaults) {
    sigset_t mask;
    start_background_thread("test", [&] { std::thread([&] { pthread_sigmask(SIG_BLOCK, nullptr, &mask); }).join(); });
    EXPECT_EQ(sigismember(&mask, SIGTERM), 1);
    EXPECT_EQ(sigismember(&mask, SIGBUS), 0);
}

TEST(Cpus, ListsAreReadAsTheKernelWritesThem) {
    EXPECT_EQ(parse_cpu_list("6,0-2,2"), (std::vector{0, 1, 2, 6}));
    EXPECT_EQ(format_cpu_list({0, 1, 2, 6, 8, 9}), "0-2,6,8-9");
    for (const char* text : {"", "a", "1,", "-1", "3-1", "1-2-3", "8192", "0-99999999999999999999"}) {
        EXPECT_THROW(parse_cpu_list(text), Error) << text;
    }
}

TEST(Cpus, AnyListSurvivesBeingWrittenAndRead) {
    std::mt19937 random(635);
    for (int round = 0; round < 200; ++round) {
        std::vector<int> cpus{static_cast<int>(random() % 4)};
        while (random() % 16 != 0) {
            cpus.push_back(cpus.back() + 1 + static_cast<int>(random() % 3));
        }
        EXPECT_EQ(parse_cpu_list(format_cpu_list(cpus)), cpus);
    }
}

TEST(Cpus, TheChoiceFollowsGapsAndIsolation) {
    const CpuSets sets{.online = {0, 2, 4, 6}, .allowed = {0, 2, 4, 6}, .isolated = {6}};
    EXPECT_EQ(choose_cpus(sets, false, false), (std::vector{0, 2, 4, 6}));
    EXPECT_EQ(choose_cpus(sets, true, false), (std::vector{0, 2, 4}));
    EXPECT_EQ(choose_cpus(sets, true, true), std::vector{4});
    EXPECT_THROW(choose_cpus({.online = {0, 6}, .allowed = {6}, .isolated = {6}}, true, false), Error);
}

TEST(Realtime, ADenialTellsCapabilityLimitAndCgroupApart) {
    const auto mentions = [](int granted, const Privileges& privileges, const char* text) {
        return explain_priority_denial(80, granted, privileges).find(text) != std::string::npos;
    };
    EXPECT_TRUE(mentions(0, {}, "lacks CAP_SYS_NICE and its rtprio limit is 0"));
    EXPECT_TRUE(mentions(50, {.priority_limit = 50}, "runs at 50"));
    EXPECT_TRUE(mentions(0, {.cap_sys_nice = true}, "cpu.rt_runtime_us"));
    EXPECT_TRUE(mentions(0, {.priority_limit = 99}, "cpu.rt_runtime_us"));
    EXPECT_TRUE(mentions(0, {.cap_sys_nice = true, .in_user_namespace = true}, "user namespace"));
}

HostClocks clocks_at(std::int64_t monotonic_ns, std::int64_t asleep_ns, std::int64_t step_ns,
                     std::int64_t took_ns = 90) {
    const std::int64_t boot_ns = monotonic_ns + took_ns + asleep_ns;
    return {monotonic_ns, boot_ns + 1'700'000'000 * kSecond + step_ns, boot_ns, monotonic_ns + took_ns};
}

TEST(ClockSteps, TellsAStepFromASuspendAndFromASlowReading) {
    ClockSteps steps(clocks_at(kSecond, 0, 0));
    EXPECT_TRUE(steps.update(clocks_at(2 * kSecond, 0, 0, 40 * kMillisecond)).empty());
    EXPECT_TRUE(steps.update(clocks_at(3 * kSecond, 0, 0)).empty());

    const std::vector<Event> stepped = steps.update(clocks_at(4 * kSecond, 0, -kMillisecond));
    ASSERT_EQ(stepped.size(), 1U);
    EXPECT_EQ(stepped[0].kind, "clock_step");
    EXPECT_EQ(stepped[0].amount_ns, -kMillisecond);

    const std::vector<Event> slept = steps.update(clocks_at(5 * kSecond, kHour, -kMillisecond));
    ASSERT_EQ(slept.size(), 1U);
    EXPECT_EQ(slept[0].kind, "suspend");
    EXPECT_EQ(slept[0].amount_ns, kHour);
}

}  // namespace
}  // namespace bc635
