#include <fmt/core.h>

#include "libbc635/base/text.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/load.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

std::string input_fixture(const std::string& name) {
    return project_file(("tests/fixtures/inputs/" + name).c_str());
}

/// "stage count min..max" for each series, or the error.
std::string outline_read(const std::string& text, const ReadOptions& options = {}) {
    try {
        std::vector<std::string> parts;
        for (const Series& one : parse_result(text, options).series) {
            parts.push_back(fmt::format("{} {} {}..{}", one.stage, one.is_counted() ? std::to_string(one.count()) : "-",
                                        to_json(one.min_ns), to_json(one.max_ns)));
        }
        return join(parts, ", ");
    } catch (const Error& error) {
        return error.what();
    }
}

void expect_outlines(const std::vector<std::pair<std::string, std::string>>& cases, const ReadOptions& options = {}) {
    for (const auto& [text, expected] : cases) {
        const std::string found = outline_read(text, options);
        EXPECT_TRUE(found.starts_with("line ") || found.starts_with("it ")
                        ? contains(found, expected)
                        : testing::AssertionResult(found == expected))
            << found << "\nfrom:\n"
            << text.substr(0, 600);
    }
}

std::string thread_line(int id, int count, int min, int max) {
    return fmt::format("T: 0 ({:5}) P:80 I:1000 C:{:7} Min:{:7} Act:{:5} Avg:{:5} Max:{:8}\n", id, count, min, min, min,
                       max);
}

}  // namespace

TEST(OtherTools, CyclictestsLinesInAllTheirForms) {
    const std::string table =
        "# Histogram\n000002 000009\n000007 000001\n# Min Latencies: 00002\n# Max Latencies: 00007\n# Histogram "
        "Overflows: 00000\n";
    expect_outlines({
        {"T: 0 ( 2006) P:99 I:    1000 C:     500 Min:     310 Act:     410 Avg:     430 Max:     845\n",
         "user 500 310000..845000"},
        {"T: 0 (  563) P:99 I:1000 C:  30000 Min:      9 Act:   14 Avg:\n 15 Max:      21\n", "user 30000 9000..21000"},
        {"T: 0 (  614) A: 3 C:        38 Min:         3 Avg:    6.29 Max:         9\n", "user 38 3000..9000"},
        {"T: 0 (1) P:80 I:1000 C: 100 Min: 1840 Act: 2615 Avg: 2733 Max: 19420\n", "--unit ns or --unit us"},
        {"# cyclictest -qmN\nT: 0 (1) P:80 I:1000 C: 100 Min: 1840 Act: 2615 Avg: 2733 Max: 19420\n",
         "user 100 1840..19420"},
        {"T: 0 ( 6301) P:80 I:1000 C:  10000 Min:\t  1840 Act:    2615 Avg:    2733 Max:\t19420\n",
         "user 10000 1840..19420"},
        {"T:9223372036854775807" + thread_line(9, 5, 2, 4).substr(4), "user 5 2000..4000"},
        {"$ cyclictest -q --json=N.json\n" + table, "user 10 2000..7000"},
        {thread_line(9, 50, 2, 4000).substr(0, 78), "cut short"},
        {thread_line(9, 50, 2, 40) + "T: 0 (    9) P:80 I:1000 C:     60 Min:  ", "line 2: "},
        {thread_line(9, 5, 2, 4) + "T: 0 (    9) P:8\n" + thread_line(9, 7, 2, 4) + thread_line(9, 9, 2, 8),
         "user 9 2000..8000"},
        {thread_line(9, 50, 2, 40) + thread_line(10, 50, 2, 40), "holds 2 runs"},
        {thread_line(9, 50, 2, 40) + thread_line(9, 50, 2, 30), "holds 2 runs"},
        {thread_line(9, 8, 2, 5) + table, "user 10 2000..7000"},
        {thread_line(9, 8, 2, 5) + "^C\n" + table, "user 10 2000..7000"},
        {thread_line(9, 8, 2, 5) + "# /dev/cpu_dma_latency set to 0us\n" + table, "holds 2 runs"},
        {thread_line(9, 8, 2, 500) + table, "holds 2 runs"},
        {"# Min Latencies: 00002\n# Avg Latencies: 00003\n# Max Latencies: 00026\n", "user - 2000..26000"},
        {"       0:       0:       7\n       0:       1:", "cut short"},
    });
    EXPECT_EQ(outline_read(thread_line(9, 8, 2, 500) + table, {.prefer_table = true}), "user 10 2000..7000");
    EXPECT_EQ(outline_read(thread_line(9, 8, 2, 500) + table, {.run = 1}), "user 8 2000..500000");
}

TEST(OtherTools, RtlaInAllItsForms) {
    const std::string column =
        R"({"histogram": {"1": 9, "2": 0}, "over": 1, "count": 10, "min": 1, "avg": 3, "max": 30})";
    const std::string top = "  0 00:00:01 | IRQ Timer Latency (ns) | Thread Timer Latency (ns)\nCPU COUNT | cur\n";
    expect_outlines({
        {R"({"file_version": 2, "num_threads": 1.0, "resolution_in_ns": 0, "thread": {"0": )" + column +
             R"(}, "irq": {"0": )" + column + "}}",
         "irq 10 1000..30000, thread 10 1000..30000"},
        {R"({"file_version": 2, "thread": {"3": )" + column + "}}", "gap 10 1000..30000"},
        {top +
             "1 #5 | 9 8 9 10 | - - - -\n\x1b"
             "c" +
             top + "1 #9 | 9 7 9 12 | 20 20 25 30\n",
         "irq 9 7..12, thread 9 20..30"},
        {top + "1 #9 | 9 7 9 12 | 20 20 25\n", "cut short"},
        {"1 #599 599000000 138 99.99997 5 3 4 74\n", "gap - null..3000"},
        {"1 #599 599000000 138 99.99997 5 3", "cut short"},
    });
    // The largest sample of this table lies somewhere from 20 to 30 us.
    const Series wide =
        parse_result("Index CPU-001\n0 5\n10 2\n20 1\nover: 0\ncount: 8\nmin: 0\navg: 5\nmax: 20\n").series.at(0);
    EXPECT_TRUE(!wide.max_ns && wide.histogram.buckets().back() == (Bucket{20'000, 30'000, 1}));
}

TEST(OtherTools, XenomaiAndHwlatdetectInAllTheirForms) {
    const std::string total = "RTS|  1.500|  2.500|  90.000|  0|  0|  00:00:04/00:00:04\n";
    const std::string gap = "ts: 1772616604.1, inner:14, outer:20, cpu:3\n";
    expect_outlines({
        {"RTD|  2.000|  3.000|  4.000|  0|  0|  1.000|\n 44.500\n", "unknown - 1000..44500"},
        {"RTH| lat min| lat avg| lat max| overruns| freq.cntr\nRTD| -33| 20| 130| 0| 10000\n", "unknown - -33..130"},
        {"HSS| avg| 500| 2.0| 1.0\n" + total, "unknown 500 1500..90000"},
        {total + total, "holds 2 runs"},
        {gap + "Max Latency: 20us\nSamples recorded: 1\n" + gap, "gap 1 20000..20000"},
        {"Max Latency: 81us\nSamples recorded: 23\n" + gap, "gap 23 null..81000"},
        {"hwlatdetect:  test duration 60 seconds\nStarting test\n", "cut short"},
    });
    EXPECT_FALSE(parse_result("RTD| 2.000| 3.000| 4.000| 0| 0| 1.000| 44.500\n").series.at(0).mean_ns);
    const std::string rows = "HSD| avg| 1 - 2 | 70\nHSD| avg| 2 - 3 | 29\nHSD| avg| 49 - 50 | 1\n";
    EXPECT_TRUE(parse_result(rows + total).series.at(0).histogram.buckets().back() == (Bucket{49'000, 90'001, 1}));
    EXPECT_EQ(parse_result("HSD| avg| 15 - 16 | 70\nHSD| avg| 49 - 50 | 9\n" + total).series.at(0).detail,
              Series::Detail::kUncounted);
}

TEST(OtherTools, TablesAndListsAreReadOnlyOnEvidence) {
    expect_outlines(
        {
            {"index,value\n0,12\n1,9\n", "unknown 2 9000..12000"},
            {"Zeit;Latency (ms)\n0,1;1,5\n0,2;2,25\n", "unknown 2 1500000..2250000"},
            {"time latency (ns)\n09:00:00 12\n09:00:01 9\n", "unknown 2 9..12"},
            {"index,latency (ns)\n0,\n1,9\n", "unknown 1 9..9"},
            {"index\tlatency (ns)\n0\n1\n", "several columns"},
            {"time,latency\ns,ns\n0.5,12\n", "unknown 1 12..12"},
            {"n;latency_ns\n1;3 400\n", "unknown 1 3400..3400"},
            {"index value\n0 12\n1 9\n", "unknown 2 9000..12000"},
            {"host,latency_ns\nrig,12\nrig,9\n", "unknown 2 9..12"},
            {"# cycle delay_ns\n1 12\n2 9\n", "unknown 2 9..12"},
            {"| n | latency |\n|---|---|\n| 1 | 12 |\n| 2 | 9 |\n", "unknown 2 9000..12000"},
            {"Run one, idle\n6,25\n2,5\n", "unknown 2 2500..6250"},
            {"Latency test\n12 us\n9 us\n", "unknown 2 9000..12000"},
            {"run 2\n12\n9\n", "unknown 2 9000..12000"},
            {"8.125\n7\n9.375\n", "unknown 3 7000..9375"},
            {"8.420\n950\n", "--decimal"},
            {"5,12\n2,9\n7,10\n", "--column"},
            {"latency_us,count\n5,120\n3,7\n", "may count samples"},
            {"latency_us,cpu0,cpu1\n1,120,9\n2,7,3\n3,1,1\n", "histogram"},
            {"Latency histogram\n5 120\n3 7\n", "--column"},
            {"second,max_latency_us\n1,120\n2,7\n", "--column"},
            {"index,latency\n0,12\n1,9\nmean,10.5\n", "line 4: "},
            {"index,latency\n0,12\n1,NaN\n", "line 3: "},
            {"index,latency\n0,12\n1,9,5\n", "line 3: "},
            {"waiting...412\n18\n", "line 1: "},
            {"latency: 412\n18\n", "line 1: "},
            {"~412\n18\n", "line 1: "},
        },
        {.unit_ns = 1000});
    expect_outlines({{"nano seconds\n5\n", "unknown 1 5..5"},
                     {"Latency [u sec]\n5\n", "unknown 1 5000..5000"},
                     {"latency_milli-seconds\n5\n", "unknown 1 5000000..5000000"},
                     {"samples per second\n5\n", "no unit"},
                     {"pico seconds\n5\n", "no unit"}});
}

TEST(OtherTools, AWrappedHeadingOfXenomaiLosesNoColumn) {
    const std::string row = "RTD| 4.100| 9.200| 21.300| 12| 0| 3.900| 412.500\n";
    const std::string heading = "RTH|--lat min|--lat avg|--lat max|-overrun|--msw|--lat ";
    expect_outlines({
        {heading + "\nbest|--lat worst\n" + row, "unknown - 3900..412500"},
        {heading + "be=\nst|--lat worst\n" + row, "unknown - 3900..412500"},
        {heading + "\n" + row, "damaged"},
        {"RTH| lat min| lat avg| lat max\n" + row, "more cells"},
        {"RTH| lat min| ovl min| lat avg| lat max| ovl\nmax| overruns\nRTD| 30| 20| 50| 260| 1500| 0\n",
         "unknown - 20..1500"},
    });
    const Result result = parse_result(heading + "best|--lat worst\n" + row);
    EXPECT_EQ(result_from_value(to_value(result)).series.at(0).missed, 12U);
    const Result preempt = parse_result("RTH| lat min| lat avg| lat max| jit fast| jit slow\nRTD| 1| 2| 9| 70| 80\n");
    EXPECT_TRUE(contains(preempt.warnings.at(0), "jitter"));
}

TEST(OtherTools, ARunThatStoppedAtAThresholdIsIncompleteAndHoldsThatLatency) {
    const std::string top = "3 #900 | 1 1 2 14 | 8 3 7 33\n";
    const std::string stop =
        "rtla timerlat hit stop tracing\n## CPU 3 hit stop tracing, analyzing it ##\n"
        "  IRQ latency: 14.80 us\n  Thread latency: 612.25 us (100%)\n";
    const std::string hist =
        "Index IRQ-003 Thr-003\n1 9 0\n2 0 9\nover: 0 0\ncount: 9 9\nmin: 1 2\navg: 1 2\nmax: 1 2\n";
    const std::string broke = "# Thread Ids: 00009\n# Break thread: 9\n# Break value: 77\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {top + stop, "irq 900 1000..14000, thread 900 3000..612250"},
        {hist + stop, "irq 10 1000..14800, thread 10 2000..612250"},
        {"2 #59 59000000 900 99.99847 60 25 0 0 800 3 1\nosnoise hit stop tracing\n", "gap - null..25000"},
        {top + "...\nALL #1800 e0 | 1 2 14 | 3 7 160\n", "irq 900 1000..14000, thread 900 3000..33000"},
        {thread_line(9, 50, 2, 40) + broke, "user 50 2000..77000"},
        {"0: 0: 5\n0: 1: 77\n" + thread_line(9, 2, 5, 77) + broke, "user 2 5000..77000"},
    };
    expect_outlines(cases);
    for (const auto& [text, outline] : cases) {
        EXPECT_FALSE(result_from_value(to_value(parse_result(text))).complete) << text;
    }
    EXPECT_FALSE(parse_result(format_fixture("cyclictest-2.4-stdout.txt")).complete);
    EXPECT_TRUE(parse_result(top + "$ rtla timerlat top --aa-only 50\n" + stop).complete);
    EXPECT_TRUE(parse_result(input_fixture("timerlat-top.txt")).complete);
}

TEST(OtherTools, CyclictestsSamplesAreOneRunWithTheLinesBelowThem) {
    const std::string old = "0: 0: 0\n0: 1: 19\n0: 2: 12\n";
    expect_outlines({
        {old, "user 2 12000..19000"},
        {old + thread_line(9, 3, 8, 19), "user 3 8000..19000"},
        {old + thread_line(9, 3, 12, 90), "user 3 12000..90000"},
        {old + thread_line(9, 3, 12, 19), "user 3 12000..19000"},
        {old + thread_line(9, 3, 12, 15), "holds 2 runs"},
        {old + "$ cyclictest -q\n" + thread_line(9, 3, 8, 19), "holds 2 runs"},
        {old + "WARN: late       0:       3:    5000\n", "line 4: "},
        {old + "       0:       3:    5000WARN: late\n", "line 4: "},
        {"WARN: late       0:       0:    5000\n0: 1: 19\n", "line 1: "},
        {old + "WARN: at 12:30:45\n0: 3: 7\n", "user 3 7000..19000"},
    });
    EXPECT_EQ(parse_result(old + thread_line(9, 10, 12, 19)).series.at(0).missed, 8U);
}

TEST(OtherTools, ATableIsNotTakenForWhatItIsNot) {
    const std::string table = "seq,latency_us\n1,5\n2,900\n";
    expect_outlines({
        {"cpu,latency_us,n\n0,1,40\n0,2,700\n1,1,3\n", "may count samples"},
        {"kernel,latency_us,num_events\nrt,1,40\nrt,2,700\n", "may count samples"},
        {"latency_us,seen\n90,1\n2,700\n1,40\n", "histogram"},
        {"latency_us,cpu0,cpu1\n1,40,30\n2,700,800\n", "histogram"},
        {"n,latency_us\n40,1\n700,2\n1,90\n", "histogram"},
        {"n,latency_us,load\n1,4,30\n2,5,80\n3,6,20\n", "unknown 3 4000..6000"},
        {"latency_us,seq_num\n7,1\n5,2\n6,3\n", "unknown 3 5000..7000"},
        {"id,latency_99th_us,peak_latency_us\n1,50,70\n2,60,80\n", "--column"},
        {"time,ms_latency\n1,0.5\n2,0.75\n", "unknown 2 500000..750000"},
        {"seq,latency_us,unit\n1,5,ms\n", "not that of the heading"},
        {table + thread_line(9, 50, 2, 40), "holds 2 runs"},
        {thread_line(9, 50, 2, 40) + table, "holds 2 runs"},
    });
    expect_outlines({{"time,ms_latency\n1,0.5\n2,0.75\n", "another unit"},
                     {"seq,latency,unit\n1,5,ms\n2,6,ns\n", "unknown 2 6..5000000"}},
                    {.unit_ns = 1000});
    expect_outlines({{table + thread_line(9, 50, 2, 40), "user 50 2000..40000"},
                     {thread_line(9, 50, 2, 40) + table, "unknown 2 5000..900000"}},
                    {.run = 2});
    for (const std::string& text : {thread_line(9, 50, 2, 40), std::string("5us\n6us\n")}) {
        EXPECT_TRUE(contains(parse_result(text, {.column = "2"}).warnings.back(), "--column was not used"));
    }
}

TEST(OtherTools, ALongListKeepsItsFirstSamples) {
    std::string text = "-1us\n900us\n";
    for (int i = 0; i < 33'000; ++i) {
        text += "5us\n";
    }
    const Series series = parse_result(text).series.at(0);
    EXPECT_EQ(series.early, 1U);
    EXPECT_TRUE(std::ranges::equal(series.histogram.buckets(),
                                   std::vector<Bucket>{{-1000, 0, 1}, {5000, 5100, 33'000}, {900'000, 901'000, 1}}));
}

TEST(OtherTools, AnotherProgramsLinesAreLeftOutButNotItsResults) {
    const std::string start = "Mar 04 09:20:00 rig ";
    expect_outlines({
        {start + "loop[5]: 12us\n" + start + "kernel: 3 callbacks suppressed\n" + start + "loop[5]: 9us\n",
         "unknown 2 9000..12000"},
        {"[pod/a/c] 12us\n[pod/b/c] 900us\n", "holds 2 runs"},
        {"[pod/a/c] " + thread_line(9, 5, 2, 4) + "[pod/b/c] " + thread_line(9, 5, 2, 900), "holds 2 runs"},
    });
    EXPECT_EQ(outline_read("[pod/a/c] 1 #5 | 1 1 1 1 | 2 2 2 2\n[pod/b/c] IRQ Timer Latency (ns)\n[pod/b/c] 1 #5 | 3 3 "
                           "3 3 | 4 4 4 4\n",
                           {.run = 2}),
              "irq 5 3..3, thread 5 4..4");
}

TEST(OtherTools, WhereTheInputIsDividedChangesNothing) {
    for (const char* name : {"prefix-ci-cyclictest-hist.txt", "rteval-summary.xml", "jitterdebugger.json",
                             "timerlat-hist-no-header.txt"}) {
        const std::string text = input_fixture(name);
        for (std::size_t left = 1; left < text.size(); left += 97) {
            EXPECT_EQ(outline_read(std::string((64U << 10) - left, '\n') + text), outline_read(text)) << name << left;
        }
    }
    // One line of more than a piece.
    Result result{.label = "a\u00a0, b"};
    Histogram& histogram = result.series.emplace_back().histogram;
    for (std::int64_t low_ns = 1'000'000'000'000'000; histogram.count() < 30'000; low_ns += 2) {
        histogram.add({low_ns, low_ns + 1, 1});
    }
    EXPECT_TRUE(parse_result(to_json(to_value(result))) == result);
}

TEST(OtherTools, ATableThatMustShrinkKeepsEverySampleAndItsFirstRows) {
    CountTable table(1000);
    for (std::int64_t row = 0; row < 5000; ++row) {
        table.add_row(row * 1000, std::array<std::int64_t, 2>{1, 3});
    }
    EXPECT_FALSE(table.fit_into(1U << 20));
    const std::int64_t share = table.fit_into(100'000).value();
    const Histogram& column = table.columns().at(1);
    EXPECT_TRUE(column.count() == 15'000 && column.buckets().size() * 4 * sizeof(Bucket) <= 100'000);
    EXPECT_EQ(column.buckets().back().high_ns, 5'000'000);
    for (const Bucket& row : column.buckets()) {
        ASSERT_LE(row.high_ns - row.low_ns, std::max<std::int64_t>(row.low_ns / share, 1000));
        ASSERT_EQ(row.count, 3 * (row.high_ns - row.low_ns) / 1000);
    }
}

}  // namespace bc635::samples
