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
    unplaced += other.unplaced;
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
    if (std::exchange(era_, arrival.era).value_or(arrival.era) != arrival.era) {
        start_anew();
        last_ns_.reset();
        ++evenness_.gaps.missed;
        ++evenness_.jitter.missed;
    }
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
        start_anew();
    }
    return std::nullopt;
}

void Cadence::start_anew() {
    judge(finder_.finish());
    close_grid();
    last_on_grid_.reset();
    last_judged_.reset();
}

void Cadence::add(const PacketArrival& arrival) {
    const std::optional<std::int64_t> gap_ns = note_gap(arrival);
    if (period_ns_ == 0) {
        return;
    }
    if (!arrival.number) {
        judge(finder_.add({arrival, gap_ns, ++place_}));
    } else if (const std::optional<std::int64_t> step_ns = put_on_grid(arrival)) {
        add_dated_sample(evenness_.jitter, std::abs(*step_ns), arrival.unix_ns);
    }
}

void Cadence::judge(const std::vector<CycleFinder::Packet>& packets) {
    for (const CycleFinder::Packet& packet : packets) {
        const std::optional<CycleFinder::Packet> last = std::exchange(last_judged_, packet);
        if (packet.starts_anew) {
            close_grid();
            last_on_grid_.reset();
        }
        if (packet.arrival.number) {
            put_on_grid(packet.arrival);
        } else {
            ++evenness_.unplaced;
            ++evenness_.lateness.missed;
        }
        if (!last) {
            continue;
        }
        const std::int64_t places = packet.place - last->place;
        const std::int64_t cycles =
            std::max(places, packet.arrival.number && last->arrival.number && !packet.starts_anew
                                 ? *packet.arrival.number - *last->arrival.number
                                 : finder_.nearest_cycles(packet.arrival.ns - last->arrival.ns));
        evenness_.empty_cycles += cycles - places;
        if (packet.gap_ns) {
            add_dated_sample(evenness_.jitter, std::abs(*packet.gap_ns - cycles * period_ns_), packet.arrival.unix_ns);
        }
    }
}

std::optional<std::int64_t> Cadence::put_on_grid(const PacketArrival& arrival) {
    std::optional<std::int64_t> step_ns;
    if (const std::optional<PacketArrival> last = std::exchange(last_on_grid_, arrival)) {
        const __int128_t cycles = *arrival.number - *last->number;
        step_ns = within_a_decade(arrival.ns - last->ns - cycles * period_ns_);
    }
    if (grid_.size() == kMostOnGrid) {
        close_grid();
    }
    grid_.push_back({arrival.ns, arrival.unix_ns,
                     grid_.empty() ? 0 : within_a_decade(grid_.back().offset_ns + step_ns.value_or(0))});
    return step_ns;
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
    ended.start_anew();
    return std::move(ended.evenness_);
}

}  // namespace bc635
