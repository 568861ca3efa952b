#include <unistd.h>

#include "libbc635/base/time.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

Value fixture() {
    return parse_json(project_file("tests/fixtures/result-v1.json"));
}

Value fixture_with_series_member(std::string_view key, const char* json) {
    Value series = fixture()["series"].items().at(0);
    return fixture().set("series", Value::Array{series.set(key, parse_json(json))});
}

}  // namespace

TEST(ResultFile, VersionOneOpensWhole) {
    const Result result = result_from_value(fixture());
    EXPECT_EQ(result.started_unix_ns, 1'769'850'000 * kSecond);
    EXPECT_EQ(result.series.at(0).timeline.back().start_unix_ns, 1'769'850'004 * kSecond);
    EXPECT_TRUE(to_value(result) == fixture().set("complete", true)) << to_indented_json(to_value(result));
}

TEST(ResultFile, UnknownKeysAreIgnored) {
    EXPECT_TRUE(result_from_value(fixture_with_series_member("novel", "[1]").set("novel", 1)) ==
                result_from_value(fixture()));
}

TEST(ResultFile, AnErrorNamesTheField) {
    const std::vector<std::array<const char*, 3>> cases{
        {"count", "5", "series[0]: count is 5, but the buckets hold 4"},
        {"count", "-4", "count: -4 is outside"},
        {"cpu", "\"one\"", "cpu: expected a whole number, found text"},
        {"missed", "0", "missed_buckets hold 1"},
        {"min_ns", "2000000000", "min_ns is above max_ns"},
        {"mean_ns", "5e18", "mean_ns: 5e+18 is outside"},
        {"buckets", "[[0, 10, 2], [5, 20, 2]]", "overlaps"},
        {"buckets", "[[0, 10]]", "buckets: expected [low_ns, high_ns, count]"},
        {"buckets", "[[0, 10, 18446744073709551615]]", "beyond 2^63"},
        {"max_at", "\"yesterday\"", "max_at: 'yesterday' is not a time"},
    };
    for (const auto& bad : cases) {
        EXPECT_TRUE(refuses([&] { result_from_value(fixture_with_series_member(bad[0], bad[1])); }, bad[2]));
    }
    EXPECT_TRUE(refuses([] { result_from_value(fixture().set("version", 2)); }, "use a newer bc635"));
    const Value ages = parse_json(R"({"period_ns": 5000000000000000000})");
    EXPECT_TRUE(refuses([&] { result_from_value(fixture().set("conditions", ages)); }, "conditions: period_ns: "));
    EXPECT_TRUE(refuses([] { result_from_value(Value::Array{}); }, "not a result"));
}

TEST(ResultFile, SavesAndLoadsExactlyAndLeavesNoDraft) {
    const Path folder = Path(testing::TempDir()) / ("bc635-result-" + std::to_string(getpid()));
    make_folder(folder, 0700);
    std::mt19937_64 random(4);
    for (int round = 0; round < 3; ++round) {
        const Result result{.label = "\"µ\"\n", .series = {series_of(random_latencies(random, 200)), Series()}};
        save_result(result, folder / "run.json");
        EXPECT_TRUE(load_result(folder / "run.json") == result);
    }
    std::filesystem::permissions(folder / "run.json", std::filesystem::perms::owner_read);
    save_result(load_result(folder / "run.json"), folder / "run.json");
    EXPECT_EQ(std::filesystem::status(folder / "run.json").permissions(), std::filesystem::perms::owner_read);
    EXPECT_FALSE(write_atomically(folder / "run.json", "other", IfExists::kFail));
    EXPECT_EQ(load_result(folder / "run.json").series.size(), 2U);
    EXPECT_TRUE(refuses([&] { read_file(folder / "run.json", 1024); }, "limit of 1 KiB"));
    EXPECT_TRUE(refuses([&] { save_result({}, folder / "missing/run.json"); }, "No such file"));
    EXPECT_EQ(list_folder(folder).size(), 1U);
    std::filesystem::remove_all(folder);
}

TEST(Result, MergeContinuesARun) {
    Result run = result_from_value(fixture());
    Result later = run;
    later.started_unix_ns = 0;
    later.conditions.set("kernel", "6.2.0");
    later.series.push_back({.cpu = 2});
    later.events.resize(300, {.kind = "suspend"});
    run.merge(later);
    ASSERT_EQ(run.series.size(), 2U);
    EXPECT_EQ(run.series[0].count() + run.series[0].missed, 14U);
    EXPECT_EQ(run.started_unix_ns, 1'769'850'000 * kSecond);
    EXPECT_EQ(run.duration_ns, 14 * kSecond);
    EXPECT_EQ(run.conditions["kernel"].as_string(), "6.2.0");
    EXPECT_EQ(run.warnings.size(), 1U);
    EXPECT_EQ(run.events.size(), 256U);
}

}  // namespace bc635::samples
