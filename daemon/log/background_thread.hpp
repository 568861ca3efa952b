#pragma once

#include <functional>

namespace bc635::daemon {

/// Runs `start`, in which a library starts a thread. That gets the name, a small stack and no signals. Throws Error.
void start_background_thread(const char* name, const std::function<void()>& start);

}  // namespace bc635::daemon
