#include "engine/system/background_thread.hpp"

#include <pthread.h>

#include <array>

#include "engine/system/signals.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {

void start_background_thread(const char* name, const std::function<void()>& start, std::size_t stack_bytes) {
    pthread_attr_t usual;
    pthread_attr_t small;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, stack_bytes);
    // A thread inherits its name and its mask.
    std::array<char, 16> own_name{};
    pthread_getname_np(pthread_self(), own_name.data(), own_name.size());
    const sigset_t blocked = all_signals_but_faults();
    sigset_t own_mask;
    pthread_sigmask(SIG_SETMASK, &blocked, &own_mask);
    pthread_setattr_default_np(&small);
    pthread_setname_np(pthread_self(), name);
    std::string failure;
    try {
        start();
    } catch (const std::exception& error) {
        failure = error.what();
    }
    pthread_setname_np(pthread_self(), own_name.data());
    pthread_setattr_default_np(&usual);
    pthread_sigmask(SIG_SETMASK, &own_mask, nullptr);
    if (!failure.empty()) {
        throw environment_error("cannot start a thread: {}", failure);
    }
}

}  // namespace bc635
