#include "driver/uio/record_ring.hpp"

#include <algorithm>
#include <utility>

namespace bc635 {

std::span<const AlarmRecord> RecordRing::drain(std::uint32_t source) noexcept {
    const std::uint32_t waiting = std::min<std::uint32_t>(load_shared(shared_.head) - tail_, BC635_RING_RECORDS);
    std::size_t count = 0;
    for (std::uint32_t index = 0; index < waiting; ++index) {
        const bc635_record& record = shared_.ring[(tail_ + index) % BC635_RING_RECORDS];
        overrun_ = overrun_ || (record.flags & BC635_AFTER_OVERRUN) != 0;
        if ((record.sources & source) == 0) {
            continue;
        }
        drained_[count++] = {to_latch(record.latch), std::exchange(overrun_, false)};
        if ((record.flags & BC635_AFTER_PTP_READ) != 0) {
            ++ptp_waits_;
        }
    }
    give_back(tail_ + waiting);
    return {drained_.data(), count};
}

void RecordRing::give_back(std::uint32_t tail) noexcept {
    tail_ = tail;
    std::atomic_ref(shared_.tail).store(tail, std::memory_order_release);
}

}  // namespace bc635
