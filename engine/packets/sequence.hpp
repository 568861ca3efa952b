#pragma once

#include <map>

#include "engine/packets/numbered_packet.hpp"

namespace bc635 {

/// Each packet that was sent is in exactly one of the four after `sent`.
struct SequenceCounts {
    std::int64_t sent = 0;
    std::int64_t received = 0;
    std::int64_t lost = 0;
    std::int64_t before_start = 0;  ///< Due before anybody listened.
    std::int64_t after_end = 0;     ///< Not yet overdue.
    std::int64_t lost_at_end = 0;   ///< Those of the lost that a sender which was killed would not have sent.
    std::int64_t duplicates = 0;
    std::int64_t reordered = 0;  ///< Received after one with a higher number.

    void add(const SequenceCounts& other) noexcept;
};

/// Accounts for the packets of one run of a sender. All times are on one clock of the receiver's.
class Sequence {
public:
    /// A packet that has not come is lost once it is this late.
    static constexpr std::int64_t kPatienceNs = 500 * kMillisecond;

    enum class Seen { kNew, kRepeated, kFarewell, kStray };

    /// `add` that packet too.
    Sequence(const NumberedPacket& first, std::int64_t at_ns, std::int64_t listening_since_ns) noexcept;

    Seen add(const NumberedPacket& packet, std::int64_t at_ns);
    SequenceCounts counts(std::int64_t now_ns) const noexcept;
    /// For a listener whose time was up at `end_ns`: whether to wait on, to tell a loss from a packet on its way.
    bool is_in_doubt(std::int64_t end_ns, std::int64_t now_ns) const noexcept;

    bool has_ended() const noexcept { return bade_farewell_ || next_ == total_; }
    std::int64_t period_ns() const noexcept { return period_ns_; }

private:
    bool take_missing(std::int64_t number);

    std::int64_t total_;
    std::int64_t period_ns_;
    std::int64_t first_heard_;  ///< Those below were due before anybody listened.
    std::int64_t next_ = 0;     ///< One above the highest so far.
    std::int64_t highest_at_ns_ = 0;
    std::int64_t highest_due_ns_ = 0;
    bool bade_farewell_ = false;
    std::map<std::int64_t, std::int64_t> missing_;  ///< From the first of each run to one past its last.
    SequenceCounts counts_;
};

}  // namespace bc635
