#include "engine/perf/event.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

/// Writable, so that the kernel heeds the reader's place, and reports a loss where it would overwrite.
perf_event_mmap_page* map_perf_ring(const Fd& event, std::size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, event.get(), 0);
    if (memory == MAP_FAILED) {
        throw environment_error("cannot map a perf event's ring: {}. Raise ulimit -l or kernel.perf_event_mlock_kb",
                                errno_text());
    }
    return static_cast<perf_event_mmap_page*>(memory);
}

}  // namespace

PerfEvent::PerfEvent(const PerfRequest& request, std::size_t ring_bytes)
    : fd_(open_perf(request)),
      record_(std::min<std::size_t>(ring_bytes, UINT16_MAX) / kWordBytes),
      mapped_bytes_(getpagesize() + std::max<std::size_t>(ring_bytes, getpagesize())),
      control_(map_perf_ring(fd_, mapped_bytes_)),
      ring_(reinterpret_cast<const std::uint64_t*>(control_) + control_->data_offset / kWordBytes,
            control_->data_size / kWordBytes) {
    control_->data_tail = 0;  // The first write faults.
}

PerfEvent::~PerfEvent() {
    munmap(control_, mapped_bytes_);
}

void PerfEvent::share_ring(const PerfRequest& request) {
    sharer_ = open_perf(request);
    if (ioctl(sharer_.get(), PERF_EVENT_IOC_SET_OUTPUT, fd_.get()) != 0 ||
        ioctl(sharer_.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) {
        throw environment_error("cannot join two perf events on CPU {}: {}", request.cpu, errno_text());
    }
}

bool PerfEvent::enable() noexcept {
    return ioctl(fd_.get(), PERF_EVENT_IOC_ENABLE, 0) == 0;
}

bool PerfEvent::disable() noexcept {
    return ioctl(fd_.get(), PERF_EVENT_IOC_DISABLE, 0) == 0;
}

bool PerfEvent::set_period(std::uint64_t period) noexcept {
    return ioctl(fd_.get(), PERF_EVENT_IOC_PERIOD, &period) == 0;
}

std::optional<PerfRecord> PerfEvent::next() noexcept {
    const std::uint64_t tail = control_->data_tail;
    if (__atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE) == tail) {
        return std::nullopt;
    }
    const auto word = [&](std::size_t index) { return ring_[(tail / kWordBytes + index) & (ring_.size() - 1)]; };
    const auto header = std::bit_cast<perf_event_header>(word(0));
    const std::span words = std::span(record_).first(std::min(header.size / kWordBytes - 1, record_.size()));
    for (std::size_t index = 0; index < words.size(); ++index) {
        words[index] = word(index + 1);
    }
    __atomic_store_n(&control_->data_tail, tail + header.size, __ATOMIC_RELEASE);
    return PerfRecord{header.type, header.misc, words};
}

}  // namespace bc635
