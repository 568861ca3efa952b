#include <gtest/gtest.h>

#include "engine/packets/packet_spikes.hpp"
#include "engine/trace/explaining_time.hpp"
#include "libbc635/base/lists.hpp"

namespace bc635 {
namespace {

TEST(Explaining, AFloodGetsAQuarterOfTheTimeWhateverASpikeCosts) {
    for (const std::int64_t cost_ns : {kMillisecond, 100 * kMillisecond, 400 * kMillisecond}) {
        ExplainingTime time(ExplainingTime::Thread::kShared);
        std::int64_t now = kHour;
        std::int64_t spent_ns = 0;
        for (; now < kHour + 100 * kSecond; now += 25 * kMillisecond) {
            for (int loop = 0; loop < 64; ++loop) {
                const std::int64_t called_ns = now;
                for (std::size_t rank = 0; rank < 4096 && time.allows(rank, called_ns); ++rank) {
                    time.spend(cost_ns);
                    now += cost_ns;
                    spent_ns += cost_ns;
                }
            }
        }
        EXPECT_NEAR(static_cast<double>(spent_ns) / static_cast<double>(now - kHour), 0.25, 0.02) << cost_ns;
    }
}

TEST(Explaining, OneLoopsFloodLeavesTimeForAnothersWorstSpike) {
    ExplainingTime time(ExplainingTime::Thread::kShared);
    while (time.allows(1, kHour)) {
        time.spend(kMillisecond);
    }
    EXPECT_TRUE(time.allows(0, kHour));
}

TEST(Explaining, WithoutTimeOnlyTheFiveWorstGetTheirLargestCauses) {
    ExplainingTime time(ExplainingTime::Thread::kOwn);
    std::vector<Spike> spikes =
        mapped(std::vector{3, 7, 1, 5, 6, 2, 4}, [](int latency_ns) { return Spike{.latency_ns = latency_ns}; });
    std::vector<std::int64_t> explained;
    time.explain(spikes, [&](std::size_t index) {
        time.spend(kSecond);
        explained.push_back(spikes[index].latency_ns);
        return std::vector<Cause>(20);
    });
    EXPECT_EQ(explained, (std::vector<std::int64_t>{7, 6, 5, 4, 3}));
    EXPECT_EQ(spikes[1].causes.size(), 8U);
    EXPECT_EQ(spikes[5].causes, (std::vector<Cause>{{"untraced", "too many to explain", 2}}));
}

TEST(Explaining, OfAFloodOfPacketsTheWorstAreKeptAndAllAreCounted) {
    std::vector<PacketWay> late(3000, PacketWay{.read_ns = kMillisecond});
    late.back().read_ns = kSecond;
    EXPECT_EQ(keep_worst_packets(late).count(), 3000U - 1024);
    ASSERT_EQ(late.size(), 1024U);
    EXPECT_EQ(late.front().latency_ns(), kSecond);
}

}  // namespace
}  // namespace bc635
