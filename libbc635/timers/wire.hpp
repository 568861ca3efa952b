// What passes on the timer socket, a Unix stream, in the machine's byte order. The client sends a Hello and then
// Orders; the service sends a Welcome and then the ids of timers that are due. Room is reserved in the Hello, so an
// Order needs no answer, and the descriptor is readable only for wake-ups.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libbc635/timers/timing.hpp"

namespace bc635::timers {

inline constexpr const char* kTimerSocketName = "timers.sock";
inline constexpr std::uint32_t kWireVersion = 1;

using TimerId = std::uint64_t;

/// Few enough for the kernel to queue them all or none, however small the socket's buffer.
inline constexpr std::size_t kIdsPerWrite = 128;

struct Hello {
    std::uint32_t version = kWireVersion;
    std::uint32_t capacity = 0;
};

struct Welcome {
    std::uint32_t version = kWireVersion;
    std::int32_t error_number = 0;
    std::int64_t now_ns = 0;  ///< Shows whether both ends have the same clock.
};

struct Order {
    enum class Kind : std::uint64_t { kAdd = 1, kCancel = 2 };

    Kind kind = Kind::kAdd;
    TimerId id = 0;
    Timing timing;
};

static_assert(sizeof(Hello) == 8 && sizeof(Welcome) == 16 && sizeof(Order) == 40);

}  // namespace bc635::timers
