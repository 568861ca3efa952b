#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "engine/history/reader.hpp"
#include "engine/history/slices.hpp"
#include "engine/history/writer.hpp"
#include "libbc635/base/size.hpp"

namespace bc635 {
namespace {

/// A daemon's history with a wall clock of its own.
class HistoryTest : public testing::Test {
protected:
    void SetUp() override {
        std::string name = std::filesystem::temp_directory_path() / "bc635-XXXXXX";
        ASSERT_NE(mkdtemp(name.data()), nullptr);
        file_ = Path(name) / kHistoryFile;
        writer_.emplace(file_);
    }
    void TearDown() override { std::filesystem::remove_all(file_.parent_path()); }

    void measure(std::int64_t total_ns, std::int64_t part_ns = kSecond, const std::vector<Event>& events = {}) {
        for (const std::int64_t end_ns = wall_ns_ + total_ns; wall_ns_ < end_ns; wall_ns_ += part_ns) {
            Result part{.label = label_, .source = "host", .started_unix_ns = wall_ns_, .duration_ns = part_ns};
            part.conditions = Value::Object{{"period_ns", period_ns_}, {"steal_ns", 1}};
            part.events = events;
            Series& series = part.series.emplace_back(Series{.stage = "user", .cpu = 1, .missed = 1});
            series.missed_histogram.add_sample(250'000);
            for (int i = 0; i < samples_; ++i) {
                series.add_sample(static_cast<std::int64_t>(random_() % (1U << (10 + random_() % 18))) - 100);
            }
            all_.merge(series);
            feed_.add("", part, overdue_);
        }
    }
    HistoryWriter::Outcome write(bool is_last = false) {
        return writer_->write(feed_.take(), {wall_ns_, cap_bytes_, "", is_last});
    }
    HistoryWriter::Outcome restart(std::int64_t after_ns) {
        writer_.emplace(file_);
        feed_ = {};
        wall_ns_ += after_ns;
        measure(kSecond);
        return write();
    }
    HistorySpan span(std::optional<std::int64_t> from_ns = {}, std::optional<std::int64_t> to_ns = {}) const {
        return read_span(file_, {.from_ns = from_ns, .to_ns = to_ns}, wall_ns_);
    }
    Series series(std::int64_t from_ns, std::int64_t to_ns) const {
        const Result result = span(from_ns, to_ns).result;
        return result.series.empty() ? Series{} : result.series[0];
    }
    void expect_spans_to_add_up(std::int64_t latest_ns) {
        const Series whole = series(0, latest_ns);
        EXPECT_EQ(whole.histogram, all_.histogram);
        EXPECT_EQ(whole.missed_histogram, all_.missed_histogram);
        EXPECT_EQ(std::tie(whole.missed, whole.early, whole.min_ns, whole.max_ns),
                  std::tie(all_.missed, all_.early, all_.min_ns, all_.max_ns));
        EXPECT_NEAR(whole.mean_ns.value() / all_.mean_ns.value(), 1, 1e-9);
        EXPECT_NEAR(whole.stddev_ns.value() / all_.stddev_ns.value(), 1, 1e-9);
        for (int trial = 0; trial < 15; ++trial) {
            std::array<std::int64_t, 3> cuts{};
            for (std::int64_t& cut : cuts) {
                cut = latest_ns - static_cast<std::int64_t>(random_() % (latest_ns - kStartNs) >> random_() % 3 * 5);
            }
            std::ranges::sort(cuts);
            Series sum = series(cuts[0], cuts[1]);
            sum.merge(series(cuts[1], cuts[2]));
            EXPECT_EQ(sum.histogram, series(cuts[0], cuts[2]).histogram);
        }
    }

    static constexpr std::int64_t kStartNs = 20'480 * kDay;
    Path file_;
    std::optional<HistoryWriter> writer_;
    HistoryFeed feed_;
    std::mt19937_64 random_{12};
    std::int64_t wall_ns_ = kStartNs;
    std::uint64_t cap_bytes_ = kGibibyte;
    std::int64_t period_ns_ = kMillisecond;
    int samples_ = 5;
    std::string label_ = "before";
    Result overdue_;
    Series all_;
};

TEST_F(HistoryTest, SpansAddUpAfterMergingAtEveryLevel) {
    measure(33 * kDay, 6 * kHour);
    measure(3 * kMinute);
    write();
    expect_spans_to_add_up(wall_ns_);
    const Result recent = span(wall_ns_ - 75 * kSecond, wall_ns_ - 72 * kSecond).result;
    EXPECT_EQ(recent.series.at(0).count(), 15U);
    EXPECT_EQ(recent.conditions["steal_ns"], Value(3));
    EXPECT_TRUE(recent.complete);

    // As if a month of seconds had been counted since.
    Database database(file_, Database::Use::kWrite);
    database.run("UPDATE measurements SET slices = slices + 3000000");
    measure(31 * kDay, kDay);
    write();
    EXPECT_EQ(database.number("SELECT count(*) FROM slices_2 WHERE end_ns < ?", {wall_ns_ - 31 * kDay + 1}), 0);
    expect_spans_to_add_up(wall_ns_);
    const Result minute = span(kStartNs + 33 * kDay, kStartNs + 33 * kDay + kMinute).result;
    EXPECT_FALSE(minute.complete);
    EXPECT_NE(minute.warnings.at(0).find("slices of 1h"), std::string::npos) << minute.warnings[0];
}

TEST_F(HistoryTest, SecondsGiveWayToTensAfterTenMinutes) {
    measure(12 * kMinute);
    write();
    EXPECT_EQ(series(kStartNs + 4 * kSecond, kStartNs + 6 * kSecond).count(), 50U);
    EXPECT_EQ(series(wall_ns_ - 594 * kSecond, wall_ns_ - 592 * kSecond).count(), 10U);
    expect_spans_to_add_up(wall_ns_);
}

TEST_F(HistoryTest, AStepOfTheWallClockOverwritesNothing) {
    measure(150 * kSecond);
    measure(kSecond, kSecond, {{wall_ns_, "clock_step", -95 * kSecond}});
    wall_ns_ -= 95 * kSecond;
    measure(70 * kSecond);
    write();
    measure(kSecond, kSecond, {{wall_ns_, "clock_step", 40 * kSecond}});
    wall_ns_ += 40 * kSecond;
    measure(70 * kSecond);
    write();
    expect_spans_to_add_up(wall_ns_);
    EXPECT_EQ(series(kStartNs + 60 * kSecond, kStartNs + 70 * kSecond).count(), 100U);
    EXPECT_EQ(span().result.events.size(), 2U);
    EXPECT_EQ(span().gaps, (std::vector<Gap>{{"", kStartNs + 127 * kSecond, kStartNs + 167 * kSecond, "clock_step"}}));
}

TEST_F(HistoryTest, EachPauseIsAGapWithItsReason) {
    measure(kSecond, kSecond, {{wall_ns_ + kHour, "suspend", kHour}});
    wall_ns_ += kHour;
    measure(kSecond);
    wall_ns_ += kMillisecond;
    measure(kSecond, kSecond, {{wall_ns_, "reload_pause", kMillisecond}});
    write(true);
    EXPECT_FALSE(restart(kMinute).crash);
    feed_.add(Incident{"", "limit", wall_ns_ - kSecond});
    write();
    const std::int64_t killed_ns = wall_ns_;
    const Incident crash = restart(kMinute).crash.value();
    EXPECT_EQ(crash, (Incident{"", "crash", killed_ns, killed_ns + kMinute + kSecond, {}, crash.details}));
    write(true);
    wall_ns_ += kMinute;

    const HistorySpan whole = span_from_value(to_value(span(kStartNs - kSecond)));
    std::vector<std::pair<std::string, std::int64_t>> gaps;
    gaps.reserve(whole.gaps.size());
    for (const Gap& gap : whole.gaps) {
        gaps.emplace_back(gap.reason, gap.end_ns.value_or(gap.start_ns) - gap.start_ns);
    }
    EXPECT_EQ(gaps, (decltype(gaps){{"not_recorded", kSecond},
                                    {"suspend", kHour},
                                    {"reload_pause", kMillisecond},
                                    {"stop", kMinute},
                                    {"crash", kMinute},
                                    {"stop", 0}}));
    EXPECT_EQ(whole.incidents.at(0), (Incident{"", "limit", killed_ns - kSecond, killed_ns}));
    EXPECT_FALSE(whole.result.complete);
    EXPECT_EQ(whole.result.duration_ns, 5 * kSecond);
    EXPECT_TRUE(span(killed_ns - kSecond, killed_ns).result.complete);
}

TEST_F(HistoryTest, AStallInProgressCountsOnceAndOutlivesACrash) {
    const auto stall_for = [&](std::int64_t ns) {
        overdue_.series = {{.stage = "user", .cpu = 1}};
        overdue_.series[0].add_sample(ns);
        measure(kSecond);
        write();
        overdue_ = {};
    };
    stall_for(kSecond);
    stall_for(2 * kSecond);
    EXPECT_EQ(span().result.series.at(0).count(), all_.count() + 1);
    measure(kSecond);
    write();
    EXPECT_EQ(span().result.series.at(0).count(), all_.count());
    stall_for(3 * kSecond);
    restart(kMinute);
    measure(kMinute);
    write();
    EXPECT_EQ(span().result.series.at(0).max_ns, 3 * kSecond);
}

TEST_F(HistoryTest, OldSamplesKeepTheirLabelAndAChangeIsStated) {
    measure(1500 * kMillisecond, 100 * kMillisecond);
    const std::int64_t changed_ns = wall_ns_;
    label_ = "after";
    period_ns_ = kSecond;
    measure(kMinute);
    write();
    EXPECT_EQ(span({}, changed_ns).result.label, "before");
    EXPECT_TRUE(span({}, changed_ns).result.warnings.empty());
    EXPECT_EQ(span(changed_ns).result.label, "after");
    EXPECT_EQ(span().result.label, "");
    EXPECT_TRUE(span().result.warnings.at(0).starts_with("label, period_ns changed"));
}

TEST_F(HistoryTest, TheCapDeletesTheOldestAndLeavesAGap) {
    samples_ = 400;
    measure(4 * kHour, 40 * kSecond);
    EXPECT_GT(write().bytes, 512 * kKibibyte);
    const Series latest = series(wall_ns_ - kHour, wall_ns_);
    cap_bytes_ = 512 * kKibibyte;
    const HistoryWriter::Outcome outcome = write(true);
    EXPECT_LE(std::filesystem::file_size(file_), cap_bytes_);
    EXPECT_EQ(span().gaps, (std::vector<Gap>{{"", kStartNs, outcome.deleted_until_ns, "history_cap"}}));
    EXPECT_EQ(span().result.duration_ns, wall_ns_ - outcome.deleted_until_ns.value());
    EXPECT_EQ(series(wall_ns_ - kHour, wall_ns_).histogram, latest.histogram);
}

TEST_F(HistoryTest, WhatCannotWaitInMemoryBecomesAGap) {
    measure(kSecond);
    write();
    label_ = std::string(HistoryFeed::kMostBytes / 4, 'x');
    for (int i = 0; i < 6; ++i) {
        measure(kSecond);
        feed_.put_back(feed_.take());
    }
    write();
    const HistorySpan whole = span();
    ASSERT_EQ(whole.gaps.size(), 1U);
    EXPECT_EQ(whole.gaps[0].reason, "unwritten");
    EXPECT_EQ(whole.result.duration_ns, 7 * kSecond - (whole.gaps[0].end_ns.value() - whole.gaps[0].start_ns));
}

TEST_F(HistoryTest, ColumnsAndDaysShareOutTheSpan) {
    measure(6 * kDay + 4 * kHour, kHour);
    write();
    const HistorySpan whole = read_span(file_, {.columns = 30, .days = true}, wall_ns_);
    EXPECT_EQ(whole.column_ns, 6 * kHour);
    std::uint64_t count = 0;
    for (const Result& column : whole.columns) {
        count += column.series.at(0).count();
    }
    EXPECT_EQ(count, all_.count());
    ASSERT_EQ(whole.days.size(), 6U);
    EXPECT_EQ(whole.days[5].series.at(0).max_ns, series(kStartNs + 5 * kDay, kStartNs + 6 * kDay).max_ns);
}

TEST_F(HistoryTest, DamagedBytesAreRefusedOrChangeNoSample) {
    measure(30 * kSecond);
    write(true);
    writer_.reset();
    const std::string good = read_file(file_, kGibibyte);
    int refused = 0;
    for (int trial = 0; trial < 100; ++trial) {
        std::string bad = good;
        bad.replace(random_() % (bad.size() / 512) * 512, 512, 512, static_cast<char>(random_()));
        std::ofstream(file_, std::ios::binary) << bad;
        try {
            const Result result = span(kStartNs).result;
            EXPECT_TRUE(!result.complete || result.series.at(0).histogram == all_.histogram) << trial;
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 0);
}

TEST(Moment, IsRfc3339OrLocalOrAgo) {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    EXPECT_EQ(parse_moment("2026-01-31T09:00:00Z", 0), 1'769'850'000 * kSecond);
    EXPECT_EQ(parse_moment("2026-01-31 10:00", 0), 1'769'850'000 * kSecond);
    EXPECT_EQ(parse_moment("2026-07-01", 0), parse_time("2026-06-30T22:00:00Z"));
    EXPECT_EQ(parse_moment("-2h", 3 * kHour), kHour);
    for (const char* bad : {"", "2h", "-2", "yesterday", "2026-02-30 09:00", "2026-01-31 9:00", "2026-01-31 25:00"}) {
        EXPECT_THROW(parse_moment(bad, 0), Error) << bad;
    }
    std::mt19937 random(1);
    for (int trial = 0; trial < 500; ++trial) {
        std::string text = std::string("2026-01-31T09:00:00.5+01:00").substr(0, 1 + random() % 27);
        text[random() % text.size()] = static_cast<char>(random());
        try {
            EXPECT_GE(parse_moment(text, kDay), 0);
        } catch (const Error& error) {
            EXPECT_EQ(error.kind(), Error::Kind::kBadInput);
        }
    }
    unsetenv("TZ");
}

TEST(PackedSlice, AMaximumBeyondTheLastTimeIsDamage) {
    Result result{.series = {Series{}}};
    result.series[0].add_sample(1);
    result.series[0].max_at_unix_ns = INT64_MAX;
    const std::string packed = pack_result(result, 0);
    EXPECT_NO_THROW(ResultSum().add(packed, 0));
    EXPECT_THROW(ResultSum().add(packed, 1), DamagedHistory);
}

}  // namespace
}  // namespace bc635
