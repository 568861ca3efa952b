#include <algorithm>

#include "daemon/metrics/metric_totals.hpp"
#include "libbc635/base/text.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

constexpr const char* kHostSeries = R"(source="host",simulated="false",stage="user",cpu="3")";

Result host_part(const std::vector<std::int64_t>& samples_ns) {
    Result part{.source = "host", .simulated = false, .series = {{.stage = "user", .cpu = 3}}};
    for (const std::int64_t sample_ns : samples_ns) {
        part.series[0].add_sample(sample_ns);
    }
    return part;
}

std::string page_of(const std::vector<Result>& parts, const Value& status = {}) {
    MetricTotals totals;
    for (const Result& part : parts) {
        totals.add(part, 0);
    }
    return metrics_text({&totals}, status, 0);
}

std::string metric_in(const std::string& page, const std::string& key) {
    const std::string start = "\nbc635_" + key + " ";
    const std::size_t at = page.find(start);
    if (at == std::string::npos) {
        return "absent";
    }
    const std::size_t value = at + start.size();
    return page.substr(value, page.find('\n', value) - value);
}

std::string host_metric_in(const std::string& page, const std::string& name, const std::string& more_labels = "") {
    return metric_in(page, name + "{" + kHostSeries + more_labels + "}");
}

TEST(Metrics, EachBucketHoldsExactlyTheSamplesUpToItsBound) {
    std::vector<std::int64_t> samples{-5, 0, 11 * kSecond};
    for (const std::int64_t edge_ns : kMetricEdgesNs) {
        samples.insert(samples.end(), {edge_ns - 1, edge_ns, edge_ns + 1});
    }
    const std::string page = page_of({host_part(samples)});
    int buckets = 0;
    for (const std::string_view line : split(page, '\n')) {
        if (const std::size_t at = line.find("le=\""); at != std::string_view::npos) {
            const double bound = std::stod(std::string(line.substr(at + 4)));
            const auto within = [&](std::int64_t ns) { return static_cast<double>(ns) / 1e9 <= bound; };
            EXPECT_EQ(words(line).back(), std::to_string(std::ranges::count_if(samples, within))) << line;
            ++buckets;
        }
    }
    EXPECT_EQ(buckets, 33);
    EXPECT_EQ(host_metric_in(page, "latency_seconds_bucket", R"(,le="9.99e-07")"), "3");
    EXPECT_EQ(host_metric_in(page, "latency_seconds_bucket", R"(,le="9.999999999")"), "96");
    EXPECT_EQ(host_metric_in(page, "early_samples_total"), "1");
    EXPECT_EQ(host_metric_in(page, "latency_max_seconds"), "11");
}

TEST(Metrics, MissedAlarmsAreInTheHistogram) {
    Result part = host_part({2'500'000});
    Series& series = part.series[0];
    series.missed_histogram.add_sample(1'500'000);
    series.missed_histogram.add_sample(500'000);
    series.unarmed = 3;
    series.overruns = 4;
    series.missed = 2 + 3 + 4 + 5;
    series.spurious = 6;
    const std::string page = page_of({part, part});
    EXPECT_EQ(host_metric_in(page, "latency_seconds_bucket", R"(,le="0.000999999")"), "2");
    EXPECT_EQ(host_metric_in(page, "latency_seconds_bucket", R"(,le="9.999999999")"), "6");
    EXPECT_EQ(host_metric_in(page, "latency_seconds_bucket", R"(,le="+Inf")"), "30");
    EXPECT_EQ(host_metric_in(page, "latency_seconds_count"), "30");
    EXPECT_EQ(host_metric_in(page, "latency_seconds_sum"), "0.009");
    EXPECT_EQ(host_metric_in(page, "samples_total"), "2");
    EXPECT_EQ(host_metric_in(page, "spurious_wakeups_total"), "12");
    EXPECT_EQ(host_metric_in(page, "missed_alarms_total", R"(,reason="stall")"), "4");
    EXPECT_EQ(host_metric_in(page, "missed_alarms_total", R"(,reason="unarmed")"), "6");
    EXPECT_EQ(host_metric_in(page, "missed_alarms_total", R"(,reason="overrun")"), "8");
    EXPECT_EQ(host_metric_in(page, "missed_alarms_total", R"(,reason="fault")"), "10");
}

TEST(Metrics, EarlySamplesDoNotLowerTheSum) {
    EXPECT_EQ(host_metric_in(page_of({host_part({kSecond}), host_part({-500})}), "latency_seconds_sum"), "1");
}

TEST(Metrics, TheRecentMaximumForgets) {
    MetricTotals totals;
    totals.add(host_part({2 * kSecond}), 9 * kSecond);
    totals.add(host_part({kSecond}), 100 * kSecond);
    const auto at = [&](std::int64_t seconds, const char* name) {
        return host_metric_in(metrics_text({&totals}, {}, seconds * kSecond), name);
    };
    EXPECT_EQ(at(129, "latency_recent_max_seconds"), "2");
    EXPECT_EQ(at(140, "latency_recent_max_seconds"), "1");
    EXPECT_EQ(at(300, "latency_recent_max_seconds"), "absent");
    EXPECT_EQ(at(300, "latency_max_seconds"), "2");
}

TEST(Metrics, CausesBeyondTheLimitCountAsOther) {
    std::vector<Result> parts(1000, host_part({}));
    for (std::size_t i = 0; i < parts.size(); ++i) {
        parts[i].spikes.culprits = {{"task", "job-" + std::to_string(i % 500), 1}};
    }
    parts.back().spikes.culprits.push_back({"irq", "eth1", 7});
    parts.back().spikes.culprits.push_back({"irq", "", 2});
    const std::string page = page_of(parts);
    const auto named = [&](const std::string& kind, const std::string& name) {
        return metric_in(page, R"(culprit_spikes_total{simulated="false",kind=")" + kind + "\",name=\"" + name + "\"}");
    };
    EXPECT_EQ(metric_in(page, R"(spikes_total{simulated="false",kind="task"})"), "1000");
    EXPECT_EQ(named("task", "job-15"), "2");
    EXPECT_EQ(named("task", "job-16"), "absent");
    EXPECT_EQ(named("task", "other"), "968");
    EXPECT_EQ(named("irq", "eth1"), "7");
    EXPECT_EQ(named("irq", "other"), "2");
}

TEST(Metrics, NamesStayTextAndNeverRepeatASeries) {
    Result part = host_part({});
    part.spikes.culprits = {{"task", "a\"b\n\xc3\xa9\xff", 1}, {"task", "a\"b\\x0a\xc3\xa9\\xff", 2}};
    EXPECT_EQ(
        metric_in(page_of({part}), R"(culprit_spikes_total{simulated="false",kind="task",name="a\"b\\x0aé\\xff"})"),
        "3");
}

TEST(Metrics, TheStatusGivesTheCardTheClockAndThePackets) {
    const std::string page = page_of({}, parse_json(R"({
        "state": "card_gone", "simulated": false, "denied": ["tracing"], "warnings": ["a", "b"],
        "checkpoint": {"error": "full"}, "card": {"locked": false, "faults": 2},
        "clock": {"source": "card", "status": "holdover", "error_ns": 1500, "utc_error_ns": null, "step_count": 4},
        "captures": {"ptp": {"state": "cannot write", "written": 100, "dropped_by_kernel": 20, "unwritten": 3,
                             "dropped_by_interface": 7, "deleted_packets": 50,
                             "before_reload": {"written": 1000, "dropped_by_kernel": 200, "unwritten": 30}}}})"));
    for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
             {"measuring", "0"},
             {"warnings", "2"},
             {"checkpoint_failing", "1"},
             {R"(capture_interface_dropped_packets_total{capture="ptp"})", "7"},
             {R"(capture_deleted_packets_total{capture="ptp"})", "50"},
             {R"(condition_denied{condition="tracing"})", "1"},
             {R"(condition_denied{condition="priority"})", "0"},
             {R"(card_locked{simulated="false"})", "0"},
             {R"(card_faults_total{simulated="false"})", "2"},
             {R"(clock_status{simulated="false",clock="card",status="holdover"})", "1"},
             {R"(clock_status{simulated="false",clock="card",status="locked"})", "0"},
             {R"(clock_error_seconds{simulated="false",clock="card"})", "1.5e-06"},
             {R"(clock_utc_error_seconds{simulated="false",clock="card"})", "+Inf"},
             {R"(clock_steps_total{simulated="false",clock="card"})", "4"},
             {R"(capture_running{capture="ptp"})", "0"},
             {R"(capture_written_packets_total{capture="ptp"})", "1100"},
             {R"(capture_dropped_packets_total{capture="ptp",reason="kernel"})", "220"},
             {R"(capture_dropped_packets_total{capture="ptp",reason="disk"})", "33"}}) {
        EXPECT_EQ(metric_in(page, key), value) << key;
    }
}

}  // namespace
}  // namespace bc635::daemon
