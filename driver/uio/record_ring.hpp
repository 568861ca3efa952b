#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "driver/card/transport.hpp"
#include "driver/kernel/abi.h"

namespace bc635 {

/// A word that the module may write at any moment.
inline std::uint32_t load_shared(std::uint32_t& word) noexcept {
    return std::atomic_ref(word).load(std::memory_order_acquire);
}

inline Latch to_latch(const bc635_latch& latch) noexcept {
    return {{latch.major, latch.minor}, latch.raw_before_ns, latch.raw_after_ns};
}

/// The reading end of the ring that the module's handler fills. For one thread at a time.
class RecordRing {
public:
    explicit RecordRing(bc635_shared& shared) noexcept : shared_(shared), tail_(load_shared(shared.tail)) {}

    /// Copies out the source's records, oldest first, and drops any others. Valid until the next call.
    std::span<const AlarmRecord> drain(std::uint32_t source) noexcept;
    /// Whether there is a record to drain, or the handler is making one.
    bool expects_record() const noexcept { return load_shared(shared_.claimed) != tail_; }
    void clear() noexcept { give_back(load_shared(shared_.head)); }

    /// How many of the drained alarms had waited for a read of the PTP clock. Any thread may ask.
    std::uint64_t ptp_waits() const noexcept { return ptp_waits_.load(); }

private:
    void give_back(std::uint32_t tail) noexcept;

    bc635_shared& shared_;
    std::uint32_t tail_;
    bool overrun_ = false;  ///< Kept until a record of the source can carry it.
    std::atomic<std::uint64_t> ptp_waits_{0};
    std::array<AlarmRecord, BC635_RING_RECORDS> drained_{};
};

}  // namespace bc635
