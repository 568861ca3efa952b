#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

inline sigset_t signal_set(std::initializer_list<int> numbers) noexcept {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers) {
        sigaddset(&set, number);
    }
    return set;
}

/// A fault whose signal is blocked kills the process, past its handler: a removed card gives SIGBUS.
inline sigset_t all_signals_but_faults() noexcept {
    sigset_t set;
    sigfillset(&set);
    for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL}) {
        sigdelset(&set, fault);
    }
    return set;
}

/// Blocks them in this thread and those that it starts later, and gives a descriptor that reads them. Throws Error.
inline Fd divert_signals(const sigset_t& set) {
    Fd signals(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!signals) {
        throw environment_error("cannot receive signals: {}", errno_text());
    }
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return signals;
}

}  // namespace bc635
