// Generated runs that differ from each other as real ones do.
#pragma once

#include <algorithm>

#include "analysis/judge/gate.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/bucket_layout.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {

struct Latency {
    double median_factor = 1;
    double delayed_share = 0;  ///< Of the alarms, by 300 us.
    int only_cpu = -1;         ///< The others are as usual.
};

struct BurstyMachine {
    int cpus = 1;
    double noise = 1;  ///< Scales how much runs differ, and how often they stall.
    double alarms = 2500;
    std::mt19937_64 random{1};
    std::int64_t clock_ns = 0;
    double drift = 0;

    /// A stall often holds up all CPUs, and passes over the alarms that fall into it.
    NamedResult run(const Latency& latency) {
        constexpr double kPeriodNs = 100e3;
        drift = 0.5 * drift + normal(0.05 * noise);
        Result result{.source = "host", .started_unix_ns = clock_ns += kSecond};
        const double common_ns = stall_ns();
        for (int cpu = 0; cpu < cpus; ++cpu) {
            const Latency own = latency.only_cpu < 0 || latency.only_cpu == cpu ? latency : Latency{};
            Series& series = result.series.emplace_back(Series{.stage = "user", .cpu = cpu});
            const double median_ns = 18e3 * own.median_factor * std::exp(drift + normal(0.15 * noise) + normal(0.01));
            const double spread = 0.2 * std::exp(normal(0.3 * noise));
            for (const auto& [deviations, share] : {std::pair(-1.5, 0.15),
                                                    {-0.5, 0.25},
                                                    {0.0, 0.2},
                                                    {0.5, 0.25},
                                                    {1.5, 0.13},
                                                    {3.0, 0.017},
                                                    {5.0, 0.003}}) {
                add(series.histogram, median_ns * std::exp(spread * deviations), share * alarms);
            }
            add(series.histogram, 300e3, own.delayed_share * alarms * std::exp(normal(0.05)));
            for (const double ns : {common_ns, stall_ns()}) {
                add(series.histogram, ns, ns > 0 ? 1 : 0);
                for (const double part : {0.25, 0.75}) {
                    add(series.missed_histogram, ns * part, std::floor(ns / kPeriodNs / 2));
                }
            }
            series.missed = series.missed_histogram.count();
        }
        return {"run", std::move(result)};
    }

    /// Two sides, measured in turn or one after the other.
    std::vector<NamedResult> sides(std::size_t rounds, bool alternating, const Latency& candidate = {}) {
        std::array<std::vector<NamedResult>, 2> runs;
        for (std::size_t i = 0; i < 2 * rounds; ++i) {
            const std::size_t side = alternating ? (i + 1) / 2 % 2 : i / rounds;
            drift = alternating ? drift : 0;  // No test of two blocks can tell a lasting drift from a change.
            runs.at(side).push_back(run(side == 1 ? candidate : Latency{}));
        }
        return {gather_rounds("a", std::move(runs[0])), gather_rounds("b", std::move(runs[1]))};
    }

private:
    double normal(double deviation) { return deviation * std::normal_distribution<double>()(random); }

    double stall_ns() {
        return std::bernoulli_distribution(0.4 * noise)(random) ? std::min(500e3 * std::exp(normal(1.5)), 40e6) : 0;
    }

    static void add(Histogram& histogram, double ns, double count) {
        histogram.add(bucket_layout::bucket_at(bucket_layout::index_of(std::llround(ns)), std::llround(count)));
    }
};

}  // namespace bc635::samples
