// history_maker year FILE: a year of 16 CPUs that ends now, generated at each level.
// history_maker day FILE HOURS: feeds 4 CPUs second by second as the daemon does, and prints the bytes written.
#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <random>

#include "engine/history/slices.hpp"
#include "engine/history/writer.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/result/bucket_layout.hpp"

namespace {

using namespace bc635;

/// Alarms every 100 us: a median of 8 us, 5% in a wide shoulder, and one in 2000 in a tail that reaches 20 ms.
Series generated_series(int cpu, std::int64_t begin_ns, std::int64_t length_ns, std::mt19937_64& random) {
    static const std::vector<double> kShares = [] {
        const auto below = [](std::int64_t ns) {
            const auto normal = [&](double median_ns, double spread) {
                return std::erfc(-std::log((static_cast<double>(ns) + 1) / median_ns) / spread / std::sqrt(2)) / 2;
            };
            return 0.9495 * normal(8e3, 0.25) + 0.05 * normal(16e3, 0.6) + 0.0005 * normal(100e3, 1.2);
        };
        std::vector<double> shares{0};
        while (shares.size() < bucket_layout::index_of(20 * kMillisecond)) {
            const Bucket bucket = bucket_layout::bucket_at(shares.size(), 0);
            shares.push_back(below(bucket.high_ns) - below(bucket.low_ns) + 1e-18);
        }
        return shares;
    }();
    const double alarms = static_cast<double>(length_ns) / 100e3;
    Series series{.stage = "user", .cpu = cpu, .mean_ns = 8700.0 + std::generate_canonical<double, 53>(random)};
    std::int64_t passed = 0;
    // Rare buckets are found by the distance to the next sample, which saves a draw for each.
    double next = std::exponential_distribution<double>()(random);
    for (std::size_t index = 1; index < kShares.size(); ++index) {
        const double expected = kShares[index] * alarms;
        std::int64_t count = expected > 5 ? std::poisson_distribution<std::int64_t>(expected)(random) : 0;
        for (next -= expected > 5 ? 0 : expected; next < 0; ++count) {
            next += std::exponential_distribution<double>()(random);
        }
        if (count > 0) {
            const Bucket bucket = bucket_layout::bucket_at(index, count);
            series.histogram.add(bucket);
            passed += count * (bucket.low_ns / 100'000);
        }
    }
    // A missed alarm for each period that a sample was late, spread as the tail is.
    for (const Bucket& bucket : series.histogram.buckets()) {
        if (bucket.low_ns >= 100'000) {
            series.missed_histogram.add(
                bucket_layout::bucket_at(bucket_layout::index_of(bucket.low_ns - 100'000), bucket.count));
        }
    }
    series.missed = passed;
    series.min_ns = series.histogram.buckets().front().low_ns;
    series.max_ns = series.histogram.buckets().back().low_ns;
    series.stddev_ns = *series.mean_ns / 3;
    series.max_at_unix_ns = begin_ns + static_cast<std::int64_t>(random() % length_ns);
    return series;
}

Result generated(int cpus, std::int64_t begin_ns, std::int64_t length_ns, std::mt19937_64& random) {
    Result result{.source = "host", .simulated = true, .started_unix_ns = begin_ns, .duration_ns = length_ns};
    result.conditions = Value::Object{{"period_ns", 100'000}, {"steal_ns", random() % 4 * 10 * kMillisecond}};
    for (int cpu = 0; cpu < cpus; ++cpu) {
        result.series.push_back(generated_series(cpu, begin_ns, length_ns, random));
    }
    return result;
}

/// Each level repeats a few generated slices, so a slice is not the sum of those below it; only their sizes are true.
void make_year(const Path& file, std::mt19937_64& random) {
    const std::int64_t end_ns = now_ns(CLOCK_REALTIME) / kSecond * kSecond;
    const std::int64_t begin_ns = (end_ns - 365 * kDay) / kDay * kDay;
    HistoryFeed feed;
    feed.add("", generated(16, begin_ns, kSecond, random), {});
    HistoryWriter(file).write(feed.take(), {begin_ns, kGibibyte, "", true});
    Database database(file, Database::Use::kWrite);
    database.run("PRAGMA journal_mode = OFF");
    database.run("BEGIN");
    database.run("DELETE FROM slices_0");
    database.run("UPDATE measurements SET end_ns = ?, slices = ?", {end_ns, (end_ns - begin_ns) / kSecond});
    Slices slices(database, 1);
    const auto id_at = [&](std::int64_t ns) { return slice_ids_of(1) + (ns - begin_ns) / kSecond; };
    for (std::size_t level = 0; level < kSliceLevels.size(); ++level) {
        const auto [length_ns, kept_ns, spikes] = kSliceLevels.at(level);
        std::array<std::string, 7> bodies;
        for (std::string& body : bodies) {
            body = slices.compress(1, pack_result(generated(16, 0, length_ns, random), 0));
        }
        const std::int64_t grid_ns = kept_ns == kUnbounded ? length_ns : kSliceLevels.at(level + 1).length_ns;
        std::int64_t at_ns = kept_ns == kUnbounded ? (begin_ns + grid_ns - 1) / grid_ns * grid_ns
                                                   : (end_ns - kept_ns) / grid_ns * grid_ns;
        for (; at_ns + length_ns <= end_ns; at_ns += length_ns) {
            slices.insert({level, id_at(at_ns + length_ns), id_at(at_ns) + 1, 1, at_ns, at_ns + length_ns,
                           at_ns + kSecond / 2, at_ns + length_ns - kSecond / 2},
                          bodies.at(random() % bodies.size()));
        }
    }
    database.run("COMMIT");
    database.run("PRAGMA journal_mode = WAL");
}

std::int64_t bytes_sent_to_disk() {
    std::ifstream counters("/proc/self/io");
    std::string name;
    std::int64_t count = 0;
    while (counters >> name >> count && name != "write_bytes:") {
    }
    return count;
}

void feed_day(const Path& file, std::int64_t hours, std::mt19937_64& random) {
    HistoryFeed feed;
    HistoryWriter writer(file);
    std::vector<Result> seconds(101);
    for (Result& second : seconds) {
        second = generated(4, 0, kSecond, random);
    }
    const std::int64_t begin_ns = now_ns(CLOCK_REALTIME) / kSecond * kSecond;
    for (std::int64_t second = 1; second <= hours * 3600; ++second) {
        Result part = seconds[second % seconds.size()];
        part.started_unix_ns = begin_ns + (second - 1) * kSecond;
        feed.add("", part, {});
        if (second % 8 == 0) {
            writer.write(feed.take(), {begin_ns + second * kSecond, 2 * kGibibyte});
        }
    }
    fmt::print("{}\n", bytes_sent_to_disk());
}

}  // namespace

int main(int count, char** arguments) try {
    std::mt19937_64 random(1);
    if (count == 3 && std::string_view(arguments[1]) == "year") {
        make_year(arguments[2], random);
    } else if (count == 4) {
        feed_day(arguments[2], std::stoi(arguments[3]), random);
    } else {
        return 2;
    }
    return 0;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
