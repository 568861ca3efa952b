#include "driver/transport/sim_script.hpp"

#include <random>

#include "tests/unit/driver/rig.hpp"

namespace bc635::rig {
namespace {

TEST(SimScript, EventsThatOverlapLastUntilTheLastEnds) {
    model::CardModel card([] { return kDay; });
    SimScript script("", {"unlock@1s+3s", "unlock@2s+3s", "step=-37s@2s+1s"});
    const auto at = [&](std::int64_t seconds) {
        script.play(card, seconds * kSecond);
        return std::pair<int, std::int64_t>(card.behaviour().status, (card.card_time_ns(kDay) - kDay) / kSecond);
    };
    using Seen = std::pair<int, std::int64_t>;
    EXPECT_EQ(script.play(card, 0), kSecond);
    EXPECT_EQ(at(1), Seen(1, 0));
    EXPECT_EQ(at(2), Seen(1, -37));
    EXPECT_EQ(at(4), Seen(1, 0));
    EXPECT_EQ(at(5), Seen(0, 0));
    EXPECT_EQ(script.play(card, kHour), std::nullopt);
}

TEST(SimScript, ANeighbourAndDelaysHoldUpInterrupts) {
    SimScript script("1us/10s", {"delay=20us@1s", "delay=300us@4s+2s"});
    std::vector<std::int64_t> held_us;
    for (const std::int64_t seconds : {0, 2, 3, 4, 5, 6, 10}) {
        held_us.push_back(script.hold_up(seconds * kSecond) / kMicrosecond);
    }
    EXPECT_EQ(held_us, (std::vector<std::int64_t>{1, 20, 0, 300, 300, 0, 1}));
}

TEST(SimScript, ADamagedEventIsRefusedOrInRange) {
    std::mt19937 random(635);
    int accepted = 0;
    for (int round = 0; round < 2000; ++round) {
        std::string text = "step=-37s@100ms+15s";
        text[random() % text.size()] = "@+=-09.smhd\xff"[random() % 12];
        try {
            const SimEvent event = parse_sim_event(text);
            ++accepted;
            ASSERT_GE(event.start_ns, 0) << text;
            ASSERT_GT(event.end_ns.value_or(INT64_MAX), event.start_ns) << text;
        } catch (const Error& error) {
            ASSERT_EQ(error.kind(), Error::Kind::kBadInput) << text;
        }
    }
    EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace bc635::rig
