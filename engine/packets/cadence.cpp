#include "engine/packets/cadence.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// The earliest is known only at a grid's end, so all its packets are kept until then.
constexpr std::size_t kMostOnGrid = 100'000;

void add_dated_sample(Series& series, std::int64_t value_ns, std::int64_t unix_ns) {
    const bool is_worst = !series.max_ns || value_ns > *series.max_ns;
    series.add_sample(value_ns);
    if (is_worst) {
        series.max_at_unix_ns = unix_ns;
    }
}

/// A period that is far from the stream's must not overflow anything.
std::int64_t within_a_decade(__int128_t ns) noexcept {
    constexpr std::int64_t kDecade = 3650 * kDay;
    return static_cast<std::int64_t>(std::clamp<__int128_t>(ns, -kDecade, kDecade));
}

}  // namespace

void Evenness::merge(const Evenness& other) {
    gaps.merge(other.gaps);
    jitter.merge(other.jitter);
    lateness.merge(other.lateness);
    empty_cycles += other.empty_cycles;
    out_of_order += other.out_of_order;
    time_squares += other.time_squares;
    time_products += other.time_products;
}

std::optional<double> Evenness::drift() const noexcept {
    constexpr std::uint64_t kFewestPackets = 10;
    if (lateness.count() < kFewestPackets || time_squares <= 0) {
        return std::nullopt;
    }
    const double slope = time_products / time_squares;
    const double all_squares = *lateness.stddev_ns * *lateness.stddev_ns * static_cast<double>(lateness.count());
    return slope * time_products >= all_squares / 2 ? std::optional(slope) : std::nullopt;
}

std::optional<std::int64_t> Cadence::note_gap(const PacketArrival& arrival) {
    const std::optional<std::int64_t> last_ns = std::exchange(last_ns_, arrival.ns);
    if (!last_ns) {
        return std::nullopt;
    }
    const std::int64_t gap_ns = arrival.ns - *last_ns;
    if (gap_ns >= 0) {
        add_dated_sample(evenness_.gaps, gap_ns, arrival.unix_ns);
        return gap_ns;
    }
    ++evenness_.out_of_order;
    // Two CPUs that receive at once are not this far apart, so the clock has been set back.
    if (gap_ns < -10 * kMillisecond) {
        decide(std::nullopt);
        close_grid();
        last_on_grid_.reset();
    }
    return std::nullopt;
}

void Cadence::add(const PacketArrival& arrival) {
    const std::optional<std::int64_t> gap_ns = note_gap(arrival);
    if (period_ns_ > 0 && arrival.number) {
        put_on_grid(arrival);
    } else if (period_ns_ > 0) {
        decide(gap_ns);
        undecided_ = {arrival, gap_ns};
    }
}

void Cadence::decide(std::optional<std::int64_t> next_gap_ns) {
    if (!undecided_) {
        return;
    }
    const auto [arrival, gap_ns] = *std::exchange(undecided_, std::nullopt);
    // A stream that catches up was late. One that goes on at its pace has left cycles empty.
    const bool catches_up = gap_ns && next_gap_ns && *next_gap_ns < period_ns_ / 2;
    const std::int64_t judged_ns = gap_ns.value_or(next_gap_ns.value_or(period_ns_));
    const std::int64_t cycles = catches_up ? 1 : std::max<std::int64_t>(cycles_in(judged_ns), 1);
    const std::int64_t off_ns = std::abs(judged_ns - cycles * period_ns_);
    if (gap_ns) {
        add_dated_sample(evenness_.jitter, off_ns, arrival.unix_ns);
        evenness_.empty_cycles += cycles - 1;
    }
    if (off_ns <= period_ns_ / 4) {
        put_on_grid(arrival);
    } else {
        ++evenness_.lateness.missed;  // Which cycle is its own cannot be told.
    }
}

void Cadence::put_on_grid(const PacketArrival& arrival) {
    std::int64_t step_ns = 0;
    if (last_on_grid_) {
        const std::int64_t since_ns = arrival.ns - last_on_grid_->ns;
        const std::int64_t cycles = arrival.number ? *arrival.number - *last_on_grid_->number : cycles_in(since_ns);
        step_ns = within_a_decade(since_ns - static_cast<__int128_t>(cycles) * period_ns_);
        if (arrival.number) {
            add_dated_sample(evenness_.jitter, std::abs(step_ns), arrival.unix_ns);
        }
    }
    last_on_grid_ = arrival;
    if (grid_.size() == kMostOnGrid) {
        close_grid();
    }
    grid_.push_back(
        {arrival.ns, arrival.unix_ns, grid_.empty() ? 0 : within_a_decade(grid_.back().offset_ns + step_ns)});
}

void Cadence::close_grid() {
    const std::vector<GridPoint> grid = std::exchange(grid_, {});
    if (grid.empty()) {
        return;
    }
    const std::int64_t earliest_ns = std::ranges::min(grid, {}, &GridPoint::offset_ns).offset_ns;
    const auto due_ns = [&grid](const GridPoint& point) {
        return static_cast<double>(point.ns - grid.front().ns - point.offset_ns);
    };
    double mean_ns = 0;
    for (const GridPoint& point : grid) {
        add_dated_sample(evenness_.lateness, point.offset_ns - earliest_ns, point.unix_ns);
        mean_ns += due_ns(point) / static_cast<double>(grid.size());
    }
    for (const GridPoint& point : grid) {
        const double from_mean_ns = due_ns(point) - mean_ns;
        evenness_.time_squares += from_mean_ns * from_mean_ns;
        evenness_.time_products += from_mean_ns * static_cast<double>(point.offset_ns);
    }
}

Evenness Cadence::evenness() const {
    Cadence ended = *this;
    ended.decide(std::nullopt);
    ended.close_grid();
    return std::move(ended.evenness_);
}

}  // namespace bc635
