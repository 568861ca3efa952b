#include "engine/packets/traffic.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "engine/capture/pcapng.hpp"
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
        EXPECT_EQ(result.series[0].missed, 1U);
        EXPECT_EQ(result.series[1].missed, 1U);
    }
}

TEST(Traffic, WithoutNumbersADelayOfManyPeriodsShowsInFull) {
    Traffic traffic(kPeriod, 0);
    for (const std::int64_t ms : {0, 100, 200, 600, 601, 602, 603, 700, 800}) {
        traffic.add(plain(ms * kMillisecond));
    }
    const Result result = described(traffic);
    EXPECT_EQ(result.series[0].max_ns, 300 * kMillisecond);
    EXPECT_EQ(result.series[1].max_ns, 300 * kMillisecond);
    EXPECT_EQ(result.series[1].missed, 0U);
    EXPECT_EQ(figures(result, {"lost", "empty_cycles"}), Value("[null,0]"));
}

/// 300 cycles without numbers. From the hundredth, packets are late by these milliseconds, or absent.
Result disturbed(const std::vector<std::optional<int>>& late_ms) {
    Traffic traffic(kPeriod, 0);
    for (std::int64_t cycle = 0; cycle < 300; ++cycle) {
        if (const auto late = cycle >= 100 && cycle < 100 + std::ssize(late_ms) ? late_ms[cycle - 100] : 0) {
            traffic.add(plain(cycle * kPeriod + *late * kMillisecond));
        }
    }
    return described(traffic);
}

TEST(Traffic, ASilenceIsMissedAndWarnedOf) {
    const Result result = disturbed(std::vector<std::optional<int>>(8));
    for (const Series& series : result.series) {
        EXPECT_EQ(series.missed, 8U);
        EXPECT_EQ(series.max_ns, 0);
    }
    EXPECT_EQ(result.warnings, std::vector<std::string>{"8 of the cycles had no packet"});
}

TEST(Traffic, WithoutNumbersEachDelayIsItsOwnPackets) {
    using Delays = std::vector<std::optional<int>>;
    for (const Delays& delays : {Delays{40}, Delays{80, 40}, Delays{80, 80, 40}, Delays{100, 90, 80, 70, 60, 40, 20},
                                 Delays{250, 151, 52}, Delays{40, std::nullopt}, Delays(200, 60)}) {
        const Result result = disturbed(delays);
        const auto absent = std::ranges::count(delays, std::optional<int>());
        const Series& lateness = result.series[1];
        SCOPED_TRACE(testing::PrintToString(delays));
        EXPECT_EQ(result.series[0].max_ns, *delays[0] * kMillisecond);
        EXPECT_EQ(lateness.max_ns, *delays[0] * kMillisecond);
        EXPECT_EQ(lateness.max_at_unix_ns, kStart + 100 * kPeriod + *delays[0] * kMillisecond);
        EXPECT_EQ(lateness.histogram.buckets().front(), (Bucket{0, 100, 300 - delays.size()}));
        EXPECT_EQ(lateness.missed, static_cast<std::uint64_t>(absent));
    }
}

TEST(Traffic, AnEarlyPacketLeavesNoCycleEmptyAndHidesNone) {
    EXPECT_EQ(disturbed({-60}).series[0].max_ns, 60 * kMillisecond);
    EXPECT_EQ(disturbed({-60}).figures["empty_cycles"], Value(0));
    EXPECT_EQ(disturbed({std::nullopt, 0, 0, -60}).figures["empty_cycles"], Value(1));
}

TEST(Traffic, AnExtraPacketMakesNoOtherLate) {
    Traffic traffic(kPeriod, 0);
    for (int cycle = 0; cycle < 100; ++cycle) {
        traffic.add(plain(cycle * kPeriod));
        if (cycle == 50 || cycle == 99) {
            traffic.add(plain(cycle * kPeriod + kPeriod / 2));
        }
    }
    const Series lateness = described(traffic).series[1];
    EXPECT_EQ(lateness.histogram.buckets(), (std::vector<Bucket>{{0, 100, 100}}));
    EXPECT_EQ(lateness.missed, 2U);
}

TEST(Traffic, AWrongPeriodIsQuestioned) {
    for (const int gap_ms : {10, 50, 70, 200}) {
        Traffic traffic(kPeriod, 0);
        for (int number = 0; number < 200; ++number) {
            traffic.add(plain(number * (gap_ms * kMillisecond)));
        }
        const std::string warning = described(traffic).warnings.at(0);
        EXPECT_TRUE(warning.ends_with(" " + std::to_string(gap_ms) + "ms, so is --period right?")) << warning;
    }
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
        std::array<char, 70> piece{};
        for (std::size_t size = 1; size > 0;) {
            size = other(piece.data(), piece.size());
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

/// 400 packets a second apart. The later half has this comment and this offset, in a section with this comment.
Result read_own_capture(std::string_view note, std::int64_t offset_ns, const std::string& of_section = "") {
    const CapturedLink link{.interface = "eth0", .type = 1, .snap_length = 100};
    const std::string frame(61, 'x');
    std::string file;
    for (int half = 0; half < 2; ++half) {
        pcapng::Batch batch;
        for (int i = 0; i < 200; ++i) {
            const std::string_view first = half == 0 ? "bc635 clock=card status=locked steps=0 stamps=hardware" : note;
            batch.add({.bytes = frame, .wire_length = 61}, kDay + (200 * half + i) * kSecond + half * offset_ns, 0,
                      i == 0 ? first : "");
        }
        file += half == 0 || !of_section.empty() ? pcapng::header(link, "", {of_section}) : "";
        file += batch.bytes();
    }
    return read_bytes(file);
}

TEST(PacketFile, NoGapIsMeasuredAcrossWhatOurCaptureNotes) {
    const std::vector<std::pair<Result, std::string>> cases{
        {read_own_capture("bc635 clock=card status=locked steps=1 stamps=hardware", 37'100 * kMillisecond), "at 1 of"},
        {read_own_capture("", 9100 * kMillisecond, "bc635 gap reason=crash"), "paused at 1 of"},
        {read_own_capture("bc635 clock=card status=stale steps=0 stamps=hardware", 5000),
         "200 of 400 packets have a stale"},
        {read_own_capture("bc635 clock=card status=locked steps=0 stamps=kernel", 5000),
         "200 of 400 packets have no hard"}};
    for (const auto& [result, warning] : cases) {
        ASSERT_EQ(result.warnings.size(), 1U) << warning;
        EXPECT_NE(result.warnings[0].find(warning), std::string::npos) << result.warnings[0];
        EXPECT_EQ(figures(result, {"max_gap_ns", "empty_cycles"}), Value("[1000000000,0]"));
        EXPECT_EQ(result.series[0].missed, 1U);
        EXPECT_EQ(result.series[1].histogram.buckets(), (std::vector<Bucket>{{0, 100, 400}}));
    }
    EXPECT_EQ(cases.back().first.conditions["stamps"], Value("mixed"));
    EXPECT_EQ(read_own_capture("bc635 clock=card status=holdover steps=0 stamps=hardware", 5000).series[0].max_ns,
              5000);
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
