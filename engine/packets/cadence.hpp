#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <vector>

namespace bc635 {

struct PacketArrival {
    std::int64_t ns = 0;  ///< On the clock that judges it.
    std::int64_t unix_ns = 0;
    std::optional<std::int64_t> number;
};

/// How evenly one or more streams arrived.
struct Evenness {
    /// Between consecutive packets.
    Series gaps{.name = "arrivals", .stage = "gap"};
    /// How far each gap is from its periods, either way.
    Series jitter{.name = "jitter", .stage = "gap"};
    /// How far each packet is behind a grid of exact periods that passes through the earliest.
    Series lateness{.name = "lateness"};
    std::uint64_t empty_cycles = 0;  ///< Only of packets without numbers.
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
    explicit Cadence(std::optional<std::int64_t> period_ns) noexcept : period_ns_(period_ns.value_or(0)) {}

    void add(const PacketArrival& arrival);
    /// A second copy ends a gap, and belongs to no cycle.
    void add_copy(const PacketArrival& arrival) { note_gap(arrival); }
    /// A packet has come at an unknown time.
    void interrupt() noexcept { last_ns_.reset(); }
    /// Later packets get a grid of their own.
    void close_grid();

    Evenness evenness() const;

private:
    struct GridPoint {
        std::int64_t ns;
        std::int64_t unix_ns;
        std::int64_t offset_ns;
    };

    /// One without a number waits for the next, which tells a delay from a loss.
    struct Undecided {
        PacketArrival arrival;
        std::optional<std::int64_t> gap_ns;
    };

    std::optional<std::int64_t> note_gap(const PacketArrival& arrival);
    void decide(std::optional<std::int64_t> next_gap_ns);
    void put_on_grid(const PacketArrival& arrival);
    std::int64_t cycles_in(std::int64_t length_ns) const noexcept { return (length_ns + period_ns_ / 2) / period_ns_; }

    std::int64_t period_ns_;  ///< 0 for none.
    std::optional<std::int64_t> last_ns_;
    std::optional<Undecided> undecided_;
    std::optional<PacketArrival> last_on_grid_;
    std::vector<GridPoint> grid_;
    Evenness evenness_;
};

}  // namespace bc635
