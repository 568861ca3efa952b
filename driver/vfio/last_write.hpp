#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// Zeroes a 32-bit word of a file if this process dies, even by SIGKILL, and keeps the file open until then.
///
/// It takes a second process, named bc635-guard. That shares this one's memory, because a fork would make the sampler
/// fault on each page that it writes.
class LastWrite {
public:
    /// Throws Error.
    LastWrite(int fd, off_t position);
    /// Writes nothing.
    ~LastWrite();

private:
    static int stand_guard(void* self) noexcept;

    int fd_;
    off_t position_;
    Fd watched_end_;
    Fd living_end_;
    pid_t guard_ = -1;
    alignas(16) std::array<std::byte, 32'768> stack_{};
};

}  // namespace bc635
