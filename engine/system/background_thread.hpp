#pragma once

#include <functional>

namespace bc635 {

/// Runs `start`, in which a library starts a thread. That gets the name, a small stack and no signals. Throws Error.
/// The stack may be locked in memory, and the default of 8 MiB is the whole of a user's usual limit.
void start_background_thread(const char* name, const std::function<void()>& start,
                             std::size_t stack_bytes = 256U << 10);

}  // namespace bc635
