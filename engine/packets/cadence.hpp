#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <vector>

#include "engine/packets/cycle_finder.hpp"

namespace bc635 {

/// How evenly one or more streams arrived.
struct Evenness {
    /// Between consecutive packets.
    Series gaps{.name = "arrivals", .stage = "gap"};
    /// How far each gap is from its periods, either way.
    Series jitter{.name = "jitter", .stage = "gap"};
    /// How far each packet is behind a grid of exact periods that passes through the earliest.
    Series lateness{.name = "lateness"};
    std::uint64_t empty_cycles = 0;  ///< Only of packets without numbers.
    std::uint64_t unplaced = 0;      ///< Packets whose cycle cannot be told.
    std::uint64_t out_of_order = 0;
    // For the least-squares slope of the lateness.
    double time_squares = 0;
    double time_products = 0;

    void merge(const Evenness& other);
    /// The share by which the stream's period is longer than the one given, if that explains most of the lateness.
    std::optional<double> drift() const noexcept;
};

/// Follows one stream. Its samples are small whatever the period, and so fall into fine buckets.
class Cadence {
public:
    explicit Cadence(std::optional<std::int64_t> period_ns) : period_ns_(period_ns.value_or(0)), finder_(period_ns_) {}

    void add(const PacketArrival& arrival);
    /// A second copy ends a gap, and belongs to no cycle.
    void add_copy(const PacketArrival& arrival) { note_gap(arrival); }
    /// A packet has come at an unknown time.
    void interrupt() noexcept {
        last_ns_.reset();
        ++place_;
    }
    /// Later packets get a grid of their own.
    void close_grid();

    Evenness evenness() const;

private:
    struct GridPoint {
        std::int64_t ns;
        std::int64_t unix_ns;
        std::int64_t offset_ns;
    };

    std::optional<std::int64_t> note_gap(const PacketArrival& arrival);
    void start_anew();
    void judge(const std::vector<CycleFinder::Packet>& packets);
    /// Returns how much later it is than the last one on the grid, for their cycles.
    std::optional<std::int64_t> put_on_grid(const PacketArrival& arrival);

    std::int64_t period_ns_;  ///< 0 for none.
    std::optional<std::int64_t> last_ns_;
    std::optional<std::uint64_t> era_;
    std::int64_t place_ = 0;
    CycleFinder finder_;
    std::optional<CycleFinder::Packet> last_judged_;
    std::optional<PacketArrival> last_on_grid_;
    std::vector<GridPoint> grid_;
    Evenness evenness_;
};

}  // namespace bc635
