#include "analysis/judge/comparison.hpp"
#include "analysis/views/comparison_text.hpp"
#include "analysis/views/result_text.hpp"
#include "libbc635/formats/load.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {

TEST(RangeTable, ReadsTheFormsThatPeopleHave) {
    const Histogram expected = histogram_of({{5000, 6000, 1234}, {20'000, 22'000, 2}});
    for (const char* text : {
             "5us <= 1234 < 6us\n20us <= 2 < 22us",
             "\xef\xbb\xbf"
             "5us<=1234<6us\r\n\r\n20us<=2<22us\r\n",
             "> >\t5us <= 1,234 < 6us\r> > 7us <= 0 < 8us\r> > 20us <= 2 < 22us  <- the disk\r",
             "$ cat table\n\u00a0 5 µs\u00a0<= 1234 < 6 µs ####\n0.02ms <= 2 < 0.022ms\n",
         }) {
        EXPECT_TRUE(parse_result(text).series.at(0).histogram == expected) << text;
    }
}

TEST(RangeTable, SaysWhatItLeftOut) {
    EXPECT_TRUE(parse_result("5us <= 1 < 6us\n\n").warnings.empty());
    EXPECT_TRUE(contains(parse_result("5us <= 1 < 6us\n[snip]\n").warnings.at(0), "left out: 1, from line 2"));
}

TEST(RangeTable, RefusesADamagedRowWithItsLine) {
    const std::vector<std::pair<std::string, const char*>> cases{
        {"7us", "not a whole row"},
        {"7us <= 12", "not a whole row"},
        {"7us <= 12 <", "no high edge"},
        {"7us <= 12 < 8", "needs a unit"},
        {"7us <= 1,2 < 8us", "not a count"},
        {"7us <= -1 < 8us", "not a count"},
        {"xus <= 1 < 8us", "not a duration"},
        {"8us <= 1 < 7us", "low edge"},
        {"7us <= 1 < 8us 8us <= 1 < 9us", "more than one row"},
    };
    for (const auto& bad : cases) {
        const auto read = [&] { parse_result("5us <= 1 < 6us\n" + bad.first); };
        EXPECT_TRUE(refuses(read, bad.second));
        EXPECT_TRUE(refuses(read, "line 2: "));
    }
}

TEST(Formats, DamagedFilesAreRefusedOrShownSafely) {
    std::mt19937_64 random(8);
    for (const char* path : {"tests/fixtures/result-v1.json", "examples/mamakos-2001-shared.txt"}) {
        const std::string whole = project_file(path);
        std::vector<NamedResult> runs(2, {path, parse_result(whole)});
        int refused = 0;
        for (int round = 0; round < 400; ++round) {
            std::string text;
            try {
                runs[1].result = parse_result(damaged(whole, random));
                text = format_result(runs[1].result);
                text += format_comparisons(compare(runs));
            } catch (const Error& error) {
                text += error.what();
                ++refused;
            }
            ASSERT_EQ(text.find_first_of("\x1b\xff"), std::string::npos) << text;
        }
        EXPECT_TRUE(refused > 0 && refused < 400) << refused;
    }
}

}  // namespace bc635::samples
