#pragma once

#include <map>

#include "engine/packets/cadence.hpp"
#include "engine/packets/sequence.hpp"

namespace bc635 {

struct SeenPacket {
    std::int64_t ns = 0;  ///< When it arrived, on one clock for all.
    std::int64_t unix_ns = 0;
    bool is_stamped = true;  ///< Otherwise that is only when it was read.
    std::uint64_t flow = 0;  ///< Tells one sender's from another's.
    std::optional<NumberedPacket> numbered;
    std::uint64_t era = 0;  ///< As in PacketArrival.
};

/// Sorts what a port or a file has. The subject is the sender's numbered packets, if there is any; otherwise it is all
/// of them. It only calculates.
class Traffic {
public:
    enum class Role {
        kSubject,
        kNewSubject,  ///< The first numbered one, so those before it were other people's.
        kLeftOut,
    };

    Traffic(std::optional<std::int64_t> period_ns, std::int64_t listening_since_ns) noexcept
        : period_ns_(period_ns), since_ns_(listening_since_ns) {}

    Role add(const SeenPacket& packet);

    /// Nothing without numbered packets.
    std::optional<SequenceCounts> counts(std::int64_t now_ns) const;
    bool is_in_doubt(std::int64_t end_ns, std::int64_t now_ns) const;
    /// Adds figures, warnings and, with a period, series. Returns the times between packets.
    Series describe(Result& result, std::int64_t now_ns) const;

private:
    struct Stream {
        Sequence sequence;
        Cadence cadence;
    };

    struct Flow {
        Cadence cadence;
        std::uint64_t packets = 0;
    };

    Role add_numbered(const SeenPacket& packet);
    void add_plain(const SeenPacket& packet);
    Evenness evenness(Result& result) const;

    std::optional<std::int64_t> period_ns_;
    std::int64_t since_ns_;
    std::map<std::int64_t, Stream> streams_;
    std::map<std::uint64_t, Flow> flows_;
    std::uint64_t plain_ = 0;
    std::uint64_t beyond_limit_ = 0;
    std::int64_t most_sender_late_ns_ = 0;
};

}  // namespace bc635
