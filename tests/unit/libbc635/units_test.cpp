#include <fmt/core.h>

#include "libbc635/base/size.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {

TEST(Duration, ReadsEveryUnitExactly) {
    const std::vector<std::pair<const char*, std::int64_t>> cases{{"7ns", 7},
                                                                  {"1.5us", 1500},
                                                                  {"2µs", 2000},
                                                                  {" +.1 ms ", 100'000},
                                                                  {"-3s", -3'000'000'000},
                                                                  {"1.5m", 90'000'000'000},
                                                                  {"1h", 3'600'000'000'000},
                                                                  {"0.29s", 290'000'000},
                                                                  {"36500d", 3'153'600'000'000'000'000},
                                                                  {"3000000000.000000001s", 3'000'000'000'000'000'001}};
    for (const auto& [text, ns] : cases) {
        EXPECT_EQ(parse_duration(text), ns) << text;
    }
}

TEST(Duration, ReadsWhatPeopleType) {
    const std::vector<std::pair<const char*, std::int64_t>> cases{{"1MS", 1'000'000},
                                                                  {"1min", 60'000'000'000},
                                                                  {"1sec", 1'000'000'000},
                                                                  {"100usec", 100'000},
                                                                  {"5 µS", 5000},
                                                                  {"1h30m", 5'400'000'000'000},
                                                                  {"-1 Hour 30 mins", -5'400'000'000'000},
                                                                  {"1s500ms", 1'500'000'000},
                                                                  {"2 days", 172'800'000'000'000},
                                                                  {"0", 0},
                                                                  {" 0.0", 0}};
    for (const auto& [text, ns] : cases) {
        EXPECT_EQ(parse_duration(text), ns) << text;
    }
    std::mt19937_64 random(8);
    for (int round = 0; round < 1000; ++round) {
        const auto ns = static_cast<std::int64_t>(random() % (100 * kDay));
        ASSERT_EQ(parse_duration(fmt::format("{}H{}min {}NSEC", ns / kHour, ns % kHour / kMinute, ns % kMinute)), ns);
    }
}

TEST(Size, ReadsWhatPeopleType) {
    for (const char* text : {"1536M", "1536m", "1536 MB", "1536MiB", "1536Mi", "1.5G", "1610612736", "1610612736B"}) {
        EXPECT_EQ(parse_size(text, 0, 2 * kGibibyte), 1'610'612'736U) << text;
    }
    for (const char* text : {"", "M", "-1M", "3G", "1.5", "1MM", "1iB", "1e3", "1,5G"}) {
        EXPECT_TRUE(refuses([&] { parse_size(text, 0, 2 * kGibibyte); }, "such as 64M")) << text;
    }
}

TEST(Duration, RefusesWithAnExample) {
    EXPECT_TRUE(refuses([] { parse_duration("50"); }, "needs a unit, such as 50us"));
    EXPECT_TRUE(refuses([] { parse_duration("36501d"); }, "too long"));
    EXPECT_TRUE(refuses([] { parse_duration("2s", 1, kSecond); }, "give 1ns to 1s"));
    for (const char* text : {"", "ms", "1,5ms", "1.2.3s", "5 weeks", "nans", "1e3s", "--1s", "1e3", "30m1h", "1s1s",
                             "1h30", "1ms-2ms", "1h 2 3s", "-"}) {
        EXPECT_TRUE(refuses([&] { parse_duration(text); }, "such as 1.5ms")) << text;
    }
}

TEST(Duration, IsWrittenSoThatItReadsBack) {
    EXPECT_EQ(format_duration(0), "0s");
    EXPECT_EQ(format_duration(-1'500'000), "-1.5ms");
    EXPECT_EQ(format_duration(90 * kSecond), "90s");
    EXPECT_EQ(format_duration(2 * kHour), "2h");
    std::mt19937_64 random(6);
    for (const std::int64_t ns : random_latencies(random, 1000)) {
        ASSERT_LE(std::abs(parse_duration(format_duration(ns)) - ns), ns / 1000) << ns;
    }
}

TEST(Time, FollowsRfc3339) {
    EXPECT_EQ(format_time(1'000'000'000 * kSecond + 999), "2001-09-09T01:46:40Z");
    EXPECT_EQ(parse_time("2001-09-09T03:16:40.25+01:30"), 1'000'000'000'250'000'000);
    EXPECT_EQ(parse_time("2001-09-08 20:46:40-05:00"), 1'000'000'000 * kSecond);
    for (const char* text : {"", "2026-02-29T00:00:00Z", "2026-01-31T24:00:00Z", "2026-01-31T09:00:00",
                             "2026-01-31T09:00:00.Z", "2026-01-31T09:00:00+99:99", "9999-01-01T00:00:00Z"}) {
        EXPECT_TRUE(refuses([&] { parse_time(text); }, "is not a time")) << text;
    }
    std::mt19937_64 random(7);
    for (int round = 0; round < 1000; ++round) {
        const auto ns = static_cast<std::int64_t>(random() % (230 * 365 * kDay));
        ASSERT_EQ(parse_time(format_precise_time(ns)), ns);
    }
}

TEST(Text, MakesUsersTextSafeForATerminal) {
    EXPECT_EQ(printable("µs\x1b[0m\n\xff\u009b"), "µs\\x1b[0m\\x0a\\xff\\xc2\\x9b");
    const std::string reversing = {'a', '\xe2', '\x80', '\xae', 'b', '\xe2', '\x81', '\xa7', '\xd8', '\x9c'};
    EXPECT_EQ(printable(reversing), R"(a\xe2\x80\xaeb\xe2\x81\xa7\xd8\x9c)");
    EXPECT_EQ(to_json(reversing), "\"a\\u202eb\\u2067\\u061c\"");
    EXPECT_EQ(printable("שלום…"), "שלום…");
    EXPECT_EQ(parse_choice(" HOST", {"auto", "host"}), "host");
    EXPECT_EQ(format_count(1'078'882), "1,078,882");
    EXPECT_EQ(nearest("perid", {"phase", "period", "priority"}), "period");
}

}  // namespace bc635::samples
