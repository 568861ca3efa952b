#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/perf/access.hpp"

namespace bc635 {

struct PerfRecord {
    std::uint32_t type = 0;  ///< PERF_RECORD_SAMPLE, PERF_RECORD_LOST and so on.
    std::uint16_t misc = 0;
    std::span<const std::uint64_t> words;  ///< What follows its header.
};

/// An event of perf_event_open(2), with its ring. Its times are on CLOCK_MONOTONIC. It starts disabled.
/// Only setting it up allocates or throws. One thread may read while another makes the other calls.
class PerfEvent {
public:
    /// `ring_bytes` is a power of two. Throws Error, with the cause and the fix.
    PerfEvent(const PerfRequest& request, std::size_t ring_bytes);
    PerfEvent(const PerfEvent&) = delete;
    PerfEvent& operator=(const PerfEvent&) = delete;
    ~PerfEvent();

    /// Opens and enables a second event of the same CPU, whose records come to this ring too. Throws Error.
    void share_ring(const PerfRequest& request);

    /// Each is one system call, and on the event's own CPU interrupts no other. False, with errno set, if it fails.
    bool enable() noexcept;
    bool disable() noexcept;
    bool set_period(std::uint64_t period) noexcept;

    /// The oldest unread record, valid until the next call. It makes no system call.
    std::optional<PerfRecord> next() noexcept;

private:
    Fd fd_;
    Fd sharer_;
    std::vector<std::uint64_t> record_;  ///< A copy, since a record can wrap around the ring's end.
    std::size_t mapped_bytes_;
    perf_event_mmap_page* control_;
    std::span<const std::uint64_t> ring_;
};

}  // namespace bc635
