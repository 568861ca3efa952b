#include <algorithm>

#include "analysis/views/exports.hpp"
#include "analysis/views/result_text.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/load.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

using Change = std::function<std::string(const std::string&)>;

std::string format_fixture(const std::string& name) {
    return project_file(("tests/fixtures/formats/" + name).c_str());
}

std::optional<Result> read_unless_refused(const std::string& text) {
    try {
        return parse_result(text);
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// Every fixture that holds a result, by name.
std::vector<std::pair<std::string, std::string>> clean_files() {
    std::vector<std::pair<std::string, std::string>> files{{"result", project_file("tests/fixtures/result-v1.json")},
                                                           {"2001", project_file("examples/mamakos-2001-shared.txt")}};
    for (const std::string& name : list_folder(Path(BC635_SOURCE_DIR) / "tests/fixtures/formats")) {
        if (read_unless_refused(format_fixture(name))) {
            files.emplace_back(name, format_fixture(name));
        }
    }
    for (const std::string& name : list_folder(Path(BC635_SOURCE_DIR) / "tests/fixtures/inputs")) {
        const std::string text = project_file(("tests/fixtures/inputs/" + name).c_str());
        if (name != "EXPECTED.tsv" && read_unless_refused(text)) {
            files.emplace_back(name, text);
        }
    }
    EXPECT_GT(files.size(), 65U);
    return files;
}

std::string replace_all(std::string text, std::string_view old, std::string_view with) {
    for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
        text.replace(at, old.size(), with);
    }
    return text;
}

Change before_each_line(const std::string& prefix) {
    return [prefix](const std::string& text) { return prefix + replace_all(text, "\n", "\n" + prefix); };
}

/// After each line that ends in a value.
std::string with_remarks(const std::string& text) {
    std::string changed;
    for (const std::string_view line : split(text, '\n')) {
        const bool ends_in_value = !line.empty() && is_digit(line.back()) && !line.starts_with("oslat V");
        changed.append(line).append(ends_in_value ? "   <-- see 2 above\n" : "\n");
    }
    return changed;
}

std::string as_utf16(const std::string& text, bool big_endian) {
    std::string bytes = big_endian ? "\xfe\xff" : "\xff\xfe";
    for (const char c : replace_all(text, "\u00a0", "\xa0")) {
        bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
    }
    return bytes;
}

/// In the order in which they can happen to a file.
const std::vector<std::pair<const char*, Change>> kChanges{
    {"remarks", with_remarks},
    {"spaces for tabs", [](const std::string& text) { return replace_all(text, "\t", "    "); }},
    {"prompt above",
     [](const std::string& text) { return "\x1b]0;lab\a\x1b[1mroot@lab:~#\x1b[0m cat run 2\n" + text; }},
    {"live lines", [](const std::string& text) { return "T: 0 (9) P:80 I:1000 C: 5 Min: 2 Max: 3\n\x1b[1A\n" + text; }},
    {"braces above", [](const std::string& text) { return "{ uname -a; cat run; } | tee log\n" + text; }},
    {"prompt below", [](const std::string& text) { return text + "root@lab:~# \n"; }},
    {"blank lines", [](const std::string& text) { return replace_all(text, "\n", " \n\n"); }},
    {"indentation", before_each_line(" \t ")},
    {"web page", before_each_line("\u00a0\u00a0")},
    {"mail", before_each_line("> ")},
    {"reply", before_each_line(">")},
    {"CRLF", [](const std::string& text) { return replace_all(text, "\n", "\r\n"); }},
};

const std::vector<std::pair<const char*, Change>> kEncodings{
    {"UTF-8", [](const std::string& text) { return text; }},
    {"a mark", [](const std::string& text) { return "\xef\xbb\xbf" + text; }},
    {"UTF-16LE", [](const std::string& text) { return as_utf16(text, false); }},
    {"UTF-16BE", [](const std::string& text) { return as_utf16(text, true); }},
};

testing::AssertionResult reads_as(const std::string& text, const Result& expected, const ReadOptions& options = {}) {
    try {
        const Result result = parse_result(text, options);
        return testing::AssertionResult(result == expected) << to_json(to_value(result));
    } catch (const Error& error) {
        return testing::AssertionFailure() << error.what();
    }
}

std::vector<std::uint64_t> counts_of(const Result& result) {
    std::vector<std::uint64_t> counts;
    std::ranges::transform(result.series, std::back_inserter(counts), &Series::count);
    return counts;
}

}  // namespace

TEST(MessyFiles, EachChangeAndAnyMixOfThemGiveTheCleanResult) {
    std::mt19937_64 random(10);
    for (const auto& [name, clean] : clean_files()) {
        const Result expected = parse_result(clean);
        for (std::size_t round = 0; round < kChanges.size() + 8; ++round) {
            const std::uint64_t chosen = round < kChanges.size() ? 1U << round : random();
            std::string text = clean;
            std::string story = name;
            for (std::size_t i = 0; i < kChanges.size(); ++i) {
                if ((chosen >> i & 1) != 0) {
                    text = kChanges[i].second(text);
                    story.append(", ").append(kChanges[i].first);
                }
            }
            const auto& [encoding, encode] = kEncodings[round % kEncodings.size()];
            EXPECT_TRUE(reads_as(encode(text), expected)) << story << ", " << encoding;
        }
    }
}

TEST(MessyFiles, APrefixOnEachLineChangesNothing) {
    for (const auto& [name, clean] : clean_files()) {
        const Result expected = parse_result(clean);
        for (const char* prefix :
             {"2026-03-04T09:15:07.1204756Z ", "Mar  4 09:20:00 rig run.sh[812]: ", "[pod/a-0/b] 2026-03-04T09:15:07Z ",
              "2026-03-04T09:20:00+0100 rig tool[8]: ", "[  812.123456] rig tool[8]: ", "[09:15:07] ", "rt-1  | ",
              "2026-03-04T09:15:07.12Z stdout F ", "test\tRun it\t2026-03-04T09:15:07.1204756Z "}) {
            EXPECT_TRUE(reads_as(before_each_line(prefix)(clean), expected)) << name << " after " << prefix;
        }
    }
}

TEST(MessyFiles, AnyTwoRunsInOneFileAreListedAndCanBeChosen) {
    std::vector<std::string> runs{project_file("examples/mamakos-2001-shared.txt")};
    for (const char* name : {"cyclictest-0.28.txt", "cyclictest-0.84.txt", "cyclictest-2.4-stdout.txt",
                             "cyclictest-2.4.json", "oslat-2.6.txt", "oslat-0.1.0.txt", "timerlat-all-block.txt",
                             "timerlat-nanoseconds.txt", "bc635.txt", "bc635.csv", "bc635-cyclictest.txt"}) {
        runs.push_back(format_fixture(name));
    }
    for (const std::string& first : runs) {
        for (const std::string& second : runs) {
            SCOPED_TRACE(first.substr(0, 40) + " + " + second.substr(0, 40));
            EXPECT_TRUE(refuses([&] { parse_result(first + second); }, "holds 2 runs"));
            EXPECT_TRUE(reads_as(first + second, parse_result(first), {.run = 1}));
            EXPECT_TRUE(reads_as(first + second, parse_result(second), {.run = 2}));
        }
    }
}

TEST(MessyFiles, RunsJoinedWithoutANewlineAreToldApart) {
    for (const char* name : {"cyclictest-0.84.txt", "cyclictest-2.4.txt", "cyclictest-2.8.txt", "oslat-2.4.json"}) {
        const std::string clean = format_fixture(name);
        for (const std::size_t run : {1, 2}) {
            EXPECT_TRUE(reads_as(std::string(trim(clean)) + clean, parse_result(clean), {.run = run})) << name;
        }
    }
}

TEST(MessyFiles, AFileCutAtAnyByteIsRefusedOrWarnedOfOrLosesNoSample) {
    for (const char* name : {"cyclictest-2.4-histofall.txt", "cyclictest-2.8.txt", "cyclictest-2.4.json",
                             "oslat-2.2.txt", "timerlat-user.txt", "bc635.txt", "bc635.csv"}) {
        const std::string whole = format_fixture(name);
        const Result expected = parse_result(whole);
        for (std::size_t size = 1; size < whole.size(); ++size) {
            const auto result = read_unless_refused(whole.substr(0, size));
            if (result && counts_of(*result) != counts_of(expected)) {
                ADD_FAILURE() << name << " lost samples when cut at " << size;
            } else if (result && result->warnings == expected.warnings) {
                EXPECT_TRUE(result->series == expected.series) << name << " cut at " << size;
            }
        }
    }
}

TEST(MessyFiles, NoLostRowGoesUnnoticedWhereTheFormatCanShowIt) {
    for (const char* name : {"cyclictest-2.4.txt", "timerlat-user.txt", "oslat-2.2.txt", "bc635.txt", "bc635.csv"}) {
        const std::string whole = format_fixture(name);
        const Result expected = parse_result(whole);
        for (const std::string_view line : split(whole, '\n')) {
            const auto result = read_unless_refused(std::string(whole).erase(line.data() - whole.data(), line.size()));
            if (result && counts_of(*result) != counts_of(expected)) {
                EXPECT_NE(result->warnings, expected.warnings) << name << " without " << line;
            }
        }
    }
}

TEST(MessyFiles, DamagedOnesAreRefusedWithTheLineOrShownSafely) {
    std::mt19937_64 random(11);
    for (const auto& [name, clean] : clean_files()) {
        for (int round = 0; round < 40; ++round) {
            std::string text;
            try {
                const Result result = parse_result(damaged(clean, random));
                text = format_result(result, {RowScale::kLog}) + format_csv(result);
            } catch (const Error& error) {
                text = error.what();
                EXPECT_TRUE(contains(text, "line ")) << name;
            }
            ASSERT_EQ(text.find_first_of("\x1b\xff"), std::string::npos) << text;
        }
    }
}

TEST(Writers, WhatTheyWriteIsReadBack) {
    std::mt19937_64 random(12);
    for (int round = 0; round < 6; ++round) {
        Result result{.label = "=a, \"b\"; c", .source = "sim", .simulated = true};
        for (const char* stage : {"irq", "user"}) {
            std::vector<std::int64_t> values = random_latencies(random, 1 + random() % 50);
            result.series.push_back(series_of(values));
            result.series.back().stage = stage;
            result.series.back().cpu = round;
            result.series.back().missed = random() % 3;
        }
        std::vector<std::string> caveats;
        for (const std::string& text :
             {format_result(result), format_csv(result), format_cyclictest(result, caveats)}) {
            const Result again = parse_result(text);
            EXPECT_TRUE(again.label == result.label && again.simulated == true && again.warnings.empty())
                << text.substr(0, 900);
            EXPECT_TRUE(std::ranges::equal(again.series, result.series, [](const Series& one, const Series& other) {
                return one.count() == other.count() && one.stage == other.stage && one.cpu == other.cpu &&
                       one.missed == other.missed;
            })) << text.substr(0, 900);
        }
        EXPECT_TRUE(parse_result(format_csv(result)).series.at(1).histogram == result.series[1].histogram);
    }
}

}  // namespace bc635::samples
