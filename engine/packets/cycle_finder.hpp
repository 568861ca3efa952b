#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

namespace bc635 {

struct PacketArrival {
    std::int64_t ns = 0;  ///< On the clock that judges it.
    std::int64_t unix_ns = 0;
    std::optional<std::int64_t> number;
    std::uint64_t era = 0;  ///< Times of different eras cannot be compared.
};

/// Numbers the packets of a cyclic stream that carry no number. It looks for anchors, which are packets that keep the
/// stream's pace, and shares the cycles between two of them among the packets between them.
class CycleFinder {
public:
    struct Packet {
        PacketArrival arrival;               ///< Comes back without a number if its cycle cannot be told.
        std::optional<std::int64_t> gap_ns;  ///< Since the packet before.
        std::int64_t place = 0;              ///< In the stream, counting packets that came at unknown times too.
        bool starts_anew = false;            ///< Its number has nothing to do with earlier ones.
    };

    explicit CycleFinder(std::int64_t period_ns) noexcept : period_ns_(period_ns) {}

    /// Both return the packets that are now decided, in order.
    std::vector<Packet> add(const Packet& packet);
    std::vector<Packet> finish();

    std::int64_t nearest_cycles(std::int64_t length_ns) const noexcept {
        return (length_ns + period_ns_ / 2) / period_ns_;
    }

private:
    void examine(std::vector<Packet>& decided);
    void settle(std::optional<std::int64_t> last_cycle, std::vector<Packet>& decided);
    std::int64_t cycle_at(const Packet& packet) const noexcept;
    bool fits(std::int64_t length_ns) const noexcept;
    bool next_keeps_pace(std::size_t at) const noexcept;
    bool catches_up_after(std::size_t at) const noexcept;

    std::int64_t period_ns_;
    std::optional<Packet> anchor_;
    std::deque<Packet> waiting_;
    std::size_t examined_ = 0;  ///< So many of them are no anchor.
};

}  // namespace bc635
