#include "engine/packets/traffic.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "engine/packets/packets.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::traffic_test {
namespace {

constexpr std::int64_t kPeriod = 100 * kMillisecond;
constexpr std::int64_t kStart = kHour;

SeenPacket numbered(std::int64_t number, std::int64_t total, std::int64_t late_ns = 0, std::int64_t stream = 1) {
    const std::int64_t ns = kStart + number * kPeriod + late_ns;
    return {ns, ns, true, 0, NumberedPacket{stream, number, total, kPeriod}};
}

SeenPacket plain(std::int64_t ns, std::uint64_t flow = 0) {
    return {kStart + ns, kStart + ns, true, flow};
}

Result described(const Traffic& traffic, std::int64_t now_ns = kDay) {
    Result result;
    traffic.describe(result, now_ns);
    return result;
}

Value figures(const Result& result, const std::vector<std::string>& keys) {
    Value picked;
    for (const std::string& key : keys) {
        picked.push(result.figures[key]);
    }
    return to_json(picked);
}

TEST(Traffic, AnyLossesCopiesAndDisorderAreCounted) {
    std::mt19937 random(635);
    for (int round = 0; round < 100; ++round) {
        Traffic traffic(kPeriod, 0);
        std::set<std::int64_t> seen;
        std::int64_t copies = 0;
        std::int64_t overtaken = 0;
        for (int i = 0; i < 50; ++i) {
            const std::int64_t number = i + static_cast<std::int64_t>(random() % 11);
            overtaken += !seen.contains(number) && !seen.empty() && number < *seen.rbegin() ? 1 : 0;
            copies += seen.insert(number).second ? 0 : 1;
            traffic.add(numbered(number, 60, (i - number + 10) * kPeriod));
            traffic.add(plain(i));
        }
        ASSERT_EQ(figures(described(traffic), {"received", "lost", "duplicates", "reordered", "foreign"}),
                  Value(to_json(Value::Array{seen.size(), 60 - seen.size(), copies, overtaken, 50})));
    }
}

TEST(Traffic, WhatWasDueWhileNobodyListenedIsNotLost) {
    Traffic traffic({}, kStart + 10 * kPeriod - 1);
    for (int number = 13; number < 40; ++number) {
        traffic.add(numbered(number, 100));
    }
    const std::int64_t end_ns = kStart + 39 * kPeriod + 1;
    EXPECT_TRUE(traffic.is_in_doubt(end_ns, end_ns));
    EXPECT_FALSE(traffic.is_in_doubt(end_ns, end_ns + kSecond));
    const std::vector<std::string> keys{"sent", "received", "lost", "before_start", "after_end"};
    EXPECT_EQ(figures(described(traffic, end_ns + kSecond), keys), Value("[100,27,8,10,55]"));
    traffic.add(numbered(40, 100));
    EXPECT_FALSE(traffic.is_in_doubt(end_ns, end_ns + kPeriod));
    traffic.add(numbered(43, 43));
    EXPECT_EQ(figures(described(traffic), keys), Value("[43,28,5,10,0]"));
}

TEST(Traffic, EachSenderHasItsOwnNumbersAndPace) {
    Traffic traffic(kPeriod, 0);
    EXPECT_EQ(traffic.add(plain(-5)), Traffic::Role::kSubject);
    for (int number = 0; number < 10; ++number) {
        EXPECT_EQ(traffic.add(numbered(number, 10)),
                  number == 0 ? Traffic::Role::kNewSubject : Traffic::Role::kSubject);
        traffic.add(numbered(number, 11, 30 * kMillisecond, 2));
    }
    const Result result = described(traffic);
    EXPECT_EQ(figures(result, {"received", "lost", "duplicates", "foreign", "senders"}), Value("[20,1,0,1,2]"));
    EXPECT_EQ(result.series[0].max_ns, 0);
    EXPECT_EQ(result.series[1].max_ns, 0);
}

TEST(Traffic, ALatePacketFallsIntoAFineBucketAndALossIsNoJitter) {
    for (const bool has_numbers : {true, false}) {
        Traffic traffic(kPeriod, 0);
        for (int number = 0; number < 30; ++number) {
            const std::int64_t late_ns = number == 0 ? 2000 : number == 12 ? 37'250 : 0;
            if (number != 20) {
                traffic.add(has_numbers ? numbered(number, 30, late_ns) : plain(number * kPeriod + late_ns));
            }
            traffic.add(plain(number * kPeriod + 777, 1 + number));
        }
        const Result result = described(traffic);
        EXPECT_EQ(result.series[0].histogram.buckets(),
                  (std::vector<Bucket>{{0, 100, 25}, {2000, 2100, 1}, {37'200, 37'300, 2}}));
        EXPECT_EQ(result.series[1].histogram.buckets(),
                  (std::vector<Bucket>{{0, 100, 27}, {2000, 2100, 1}, {37'200, 37'300, 1}}));
        EXPECT_EQ(result.figures[has_numbers ? "lost" : "empty_cycles"], Value(1));
    }
}

TEST(Traffic, WithoutNumbersADelayOfManyPeriodsShowsInFull) {
    Traffic traffic(kPeriod, 0);
    for (const std::int64_t ms : {0, 100, 200, 600, 601, 602, 603, 700, 800}) {
        traffic.add(plain(ms * kMillisecond));
    }
    const Result result = described(traffic);
    EXPECT_EQ(result.series[0].max_ns, 300 * kMillisecond);
    EXPECT_EQ(result.series[1].missed, 4U);
    EXPECT_EQ(figures(result, {"lost", "empty_cycles"}), Value("[null,0]"));
}

TEST(Traffic, ASendersDriftIsNamed) {
    Traffic traffic(kPeriod, 0);
    for (int number = 0; number < 100; ++number) {
        traffic.add(numbered(number, 100, number * 2500));
    }
    const Result result = described(traffic);
    EXPECT_NEAR(result.figures["drift_ppm"].as_number(), 25, 1e-6);
    EXPECT_EQ(result.series[0].max_ns, 2500);
    EXPECT_EQ(result.series[1].max_ns, 99 * 2500);
    EXPECT_NE(result.warnings.at(0).find("25 ppm longer"), std::string::npos);
}

/// A few bytes at a time. Any other input comes back as a label.
Result read_bytes(std::string_view bytes) {
    const auto next = [&](char* buffer, std::size_t size) {
        const std::size_t some = bytes.copy(buffer, std::min<std::size_t>(size, 100));
        bytes.remove_prefix(some);
        return some;
    };
    return read_arrivals_or(next, {.packet_period_ns = kSecond}, [](const ReadBytes& other, const ReadOptions&) {
        Result result;
        for (std::array<char, 70> piece{}; const std::size_t size = other(piece.data(), piece.size());) {
            result.label.append(piece.data(), size);
        }
        return result;
    });
}

TEST(PacketFile, AnyOtherInputIsHandedOnWhole) {
    for (const std::string& text :
         {std::string(), std::string("\n\r\r\nlatency in us"), std::string(3000, 'x') + "end"}) {
        EXPECT_EQ(read_bytes(text).label, text);
    }
}

TEST(PacketFile, WhateverIsDamagedGivesAResultOrAnError) {
    using namespace std::string_literals;
    std::string whole = "\x4d\x3c\xb2\xa1\2\0\4\0\0\0\0\0\0\0\0\0\0\0\4\0\1\0\0\0"s;
    for (char number = 0; number < 5; ++number) {
        const NumberedPacket::Bytes payload = NumberedPacket{1, number, 5, kSecond}.encode();
        whole += number + "\0\0\x60\0\0\0\0\x5e\0\0\0\x5e\0\0\0............\x81\0\0\1\x08\0"s +
                 "\x45\0\0\x4c\0\0\0\0\x40\x11\0\0........\0\1\0\2\0\x38\0\0"s;
        whole.append(payload.data(), payload.size());
    }
    EXPECT_EQ(figures(read_bytes(whole), {"sent", "received", "max_gap_ns"}), Value("[5,5,1000000000]"));
    std::mt19937 random(635);
    for (int round = 0; round < 1000; ++round) {
        std::string damaged = whole.substr(0, whole.size() - random() % (round % 2 == 0 ? 1 : 560));
        for (int i = 0; i < 3; ++i) {
            damaged[4 + random() % (damaged.size() - 4)] = static_cast<char>(random());
        }
        try {
            const Result result = read_bytes(damaged);
            ASSERT_NO_THROW(result_from_value(to_value(result))) << round;
        } catch (const Error& error) {
            ASSERT_EQ(error.kind(), Error::Kind::kBadInput) << error.what();
        }
    }
}

}  // namespace
}  // namespace bc635::traffic_test
