// What a loop and bc635d share. The program sends a Hello with its Memory, as a sealed memfd, and gets an int32_t back:
// 0 or an error number. It offers them again to each daemon that follows. Shutting the socket ends the loop.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <memory>

#include "libbc635/base/plain_name.hpp"
#include "libbc635/loop/accounts.hpp"

namespace bc635::loops {

inline constexpr const char* kLoopSocketName = "loops.sock";
/// It changes with any layout in this file.
inline constexpr std::uint64_t kLoopProtocol = 0x6263'3633'356c'0002;

struct Hello {
    std::uint64_t protocol = kLoopProtocol;
    std::int64_t program = 0;  ///< A random number, by which a restarted daemon knows it again.
    std::int64_t period_ns = 0;
    std::int64_t deadline_ns = 0;
    std::int64_t opened_ns = 0;
    std::int64_t unix_offset_ns = 0;  ///< It differs in another time namespace.
    std::int64_t pid = 0;             ///< In its own PID namespace.
    std::array<char, kLongestRunName + 4> name{};
};

constexpr bool is_loop_timing(std::int64_t period_ns, std::int64_t deadline_ns) {
    return period_ns >= kMicrosecond && period_ns <= kDay && deadline_ns > 0 && deadline_ns <= kDay;
}

/// The cause and the fix, for a daemon's answer.
std::string refusal_text(int error_number);

inline void fence(std::memory_order order) noexcept {
#ifdef __SANITIZE_THREAD__
    std::atomic_signal_fence(order);  // g++ refuses the real one there.
#else
    std::atomic_thread_fence(order);
#endif
}

/// Entries go to the ring. While that is full, as when no daemon runs, they are added to `spill` instead. So the
/// program never waits and loses nothing. If it dies within a call, only that call's entry is missing.
struct Memory {
    static constexpr std::uint64_t kRoom = 32768;

    // The program's.
    std::atomic<std::uint64_t> protocol{kLoopProtocol};  ///< Shows that the memory has not been wiped.
    std::atomic<std::uint64_t> head{0};
    std::atomic<std::uint64_t> spill_writes{0};  ///< Odd during a write.
    std::atomic<std::int64_t> last_call_ns{0};   ///< 0 before the first. It is stored after all else of a call.
    std::atomic<std::int64_t> next_due_ns{0};
    std::atomic<std::int64_t> working_since_ns{0};  ///< 0 after `done`.
    std::atomic<std::uint64_t> closed{0};
    std::atomic<std::uint64_t> closed_late{0};  ///< Not 0 if kClosedLateWarning applies.

    // The daemon's. They are here for the daemon that follows it.
    alignas(64) std::atomic<std::uint64_t> tail{0};
    std::atomic<std::int64_t> spike_ns{kUnbounded};
    std::atomic<std::int64_t> read_ns{0};
    std::array<std::atomic<std::uint64_t>, 2> given{};  ///< Of each series, the cycles that daemons have taken.

    alignas(64) std::array<Entry, kRoom> ring{};
    Accounts spill;
    Accounts spill_taken;  ///< The daemon's too.
};

struct Unmap {
    void operator()(Memory* memory) const noexcept { munmap(memory, sizeof(Memory)); }
};
using Mapping = std::unique_ptr<Memory, Unmap>;

/// Null, with errno set, if it fails.
inline Mapping map_loop_memory(int fd) noexcept {
    void* address = mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return Mapping(address == MAP_FAILED ? nullptr : static_cast<Memory*>(address));
}

}  // namespace bc635::loops
