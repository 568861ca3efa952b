// Card time for the kernel's CLOCK_REALTIME stamps on packets.
#pragma once

#include <cstdint>
#include <deque>

#include "engine/clock/feed.hpp"
#include "libbc635/clock/stretch.hpp"

namespace bc635 {

/// Converts the stamps from `first_ns` to `last_ns`.
struct StampMap {
    std::int64_t first_ns = 1;
    std::int64_t last_ns = 0;
    double gain = 0;
    /// The card's time at `first_ns`. Its bounds, status, source and step count hold for every stamp that is covered.
    bc635_time time{};

    bool covers(std::int64_t stamp_ns) const noexcept { return stamp_ns >= first_ns && stamp_ns <= last_ns; }
    std::int64_t convert(std::int64_t stamp_ns) const noexcept {
        const std::int64_t since_ns = stamp_ns - first_ns;
        return time.unix_ns + since_ns + static_cast<std::int64_t>(static_cast<double>(since_ns) * gain);
    }
};

/// For one stream of stamps, in about the order in which they were made, and for one thread. It remembers the last
/// minute or more, so a stamp may be older than a step of either clock.
///
///     converter.refresh();                 // before each batch, and every 100 ms or so when idle
///     write(converter.time_of(stamp_ns));  // for each packet
class StampConverter {
public:
    struct Placed {
        bc635_time time{};
        std::int64_t real_ns = 0;  ///< What CLOCK_REALTIME showed then.
    };

    /// Make it before the first stamp is made. The feed must outlive it, and may serve several.
    explicit StampConverter(ClockFeed& feed, ReadMoment read_moment = HostMoment::read);

    /// Notes the clocks as they are now. `map_for` does so too, whenever it needs another map.
    void refresh();

    /// Keeps the stamps' order. Where a newer model is behind the last, the times between stamps are shortened by an
    /// eighth until it has caught up, and the bounds include the lead.
    bc635_time time_of(std::int64_t stamp_ns);

    /// The same for a stamp of another clock, which was made within `error_ns` of that time on CLOCK_MONOTONIC.
    Placed place(std::int64_t stamp_ns, std::int64_t monotonic_ns, double error_ns);

    /// Valid until the next call. The bound of a stamp that fits both sides of a step of the host's clock covers both.
    const StampMap& map_for(std::int64_t stamp_ns) {
        if (!map_.covers(stamp_ns)) {
            find_map(stamp_ns);
        }
        return map_;
    }

private:
    struct Converted {
        std::int64_t stamp_ns = 0;
        std::int64_t unix_ns = 0;
        std::uint64_t error_ns = 0;
        std::uint32_t step_count = 0;
    };

    static void keep_order(Converted& latest, std::int64_t stamp_ns, bc635_time& time) noexcept;
    void find_map(std::int64_t stamp_ns);
    bool choose_stretch(std::int64_t stamp_ns);
    void map_by(const ClockStretch& stretch, std::int64_t first_ns, std::int64_t last_ns, double doubt_ns);

    ClockFeed& feed_;
    ReadMoment read_moment_;
    std::deque<ClockStretch> stretches_;
    StampMap map_;
    Converted latest_;
    Converted latest_placed_;
    /// The stream has come at least this far.
    std::uint64_t reached_era_ = 0;
    std::int64_t reached_monotonic_ns_ = 0;
};

}  // namespace bc635
