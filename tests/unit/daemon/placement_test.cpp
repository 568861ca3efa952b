#include "daemon/measuring/placement.hpp"

#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

Placement card_named(const char* name, MeasureOptions options = {.period_ns = kMillisecond}) {
    options.skip_isolated_cpus = true;
    return {.name = name, .wanted = std::move(options)};
}

std::string placed_on(const std::vector<int>& allowed, std::vector<Placement> all) {
    std::vector<Placement*> pointers;
    std::ranges::transform(all, std::back_inserter(pointers), [](Placement& one) { return &one; });
    place_apart(pointers, {.allowed = allowed, .isolated = {9}}, [](const auto& one) { return one.source != "host"; });
    std::string text;
    for (const Placement& one : all) {
        text += fmt::format("{}:{}{}{} ", one.name, format_cpu_list(one.cpus),
                            one.phase_ns ? "+" + format_duration(*one.phase_ns) : "", one.crowding.empty() ? "" : "!");
    }
    return text;
}

TEST(Placement, EachCardGetsACpuWhateverTheOrderAndTheHostIsLeftAlone) {
    EXPECT_EQ(placed_on({0, 1, 2, 9}, {card_named("b"), card_named("a"), card_named("h", {.source = "host"})}),
              "b:1 a:2 h: ");
    EXPECT_EQ(placed_on({0, 1}, {card_named("")}), ": ");
}

TEST(Placement, WhatWasChosenOrIsRunningOrWasStoredComesFirst) {
    EXPECT_EQ(placed_on({0, 1}, {card_named("a"), card_named("b", {.period_ns = kMillisecond, .cpus = {1}})}),
              "a:0 b:1 ");
    Placement earlier = card_named("b");
    earlier.earlier_cpu = 1;
    EXPECT_EQ(placed_on({0, 1}, {card_named("a"), earlier}), "a:0 b:1 ");
    earlier.stays = true;
    earlier.cpus = {0};
    EXPECT_EQ(placed_on({0, 1}, {card_named("a"), earlier}), "a:1 b:0 ");
}

TEST(Placement, WithoutACpuToSpareEachGetsAPhase) {
    EXPECT_EQ(placed_on({3}, {card_named("a"), card_named("b"), card_named("c")}), "a:3 b:3+333us c:3+666us ");
}

TEST(Placement, ARestartKeepsTheCpusAndPhasesThatReloadsGave) {
    const auto stored = [](const char* name, int cpu, std::optional<std::int64_t> phase_ns) {
        Placement one = card_named(name);
        one.earlier_cpu = cpu;
        one.earlier_phase_ns = phase_ns;
        return one;
    };
    EXPECT_EQ(
        placed_on({0, 1}, {stored("a", 1, 200'000), stored("b", 1, {}), stored("c", 1, 750'000), stored("d", 0, {})}),
        "a:1+200us b:1 c:1+750us d:0 ");
}

TEST(Placement, The1ppsIsNeverGivenUpForAPhase) {
    EXPECT_EQ(placed_on({3}, {card_named("a", {}), card_named("b", {})}), "a:3 b:3! ");
    EXPECT_EQ(placed_on({3}, {card_named("a"), card_named("b", {})}), "a:3+500us b:3 ");
}

}  // namespace
}  // namespace bc635::daemon
