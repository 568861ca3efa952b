#include "daemon/loop/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "libbc635/base/errors.hpp"

namespace bc635::daemon {
namespace {

Fd divert_signals(const std::vector<int>& numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers) {
        sigaddset(&set, number);
    }
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    Fd signals(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!signals) {
        throw environment_error("cannot receive signals: {}", errno_text());
    }
    return signals;
}

}  // namespace

Signals::Signals(EventLoop& loop, const std::vector<int>& numbers, std::function<void(int)> handler)
    : handler_(std::move(handler)), signals_(divert_signals(numbers)), watch_(loop, signals_.get()) {
    watch_.when_readable([this] { receive(); });
}

void Signals::receive() {
    signalfd_siginfo signal{};
    while (read(signals_.get(), &signal, sizeof signal) == sizeof signal) {
        handler_(static_cast<int>(signal.ssi_signo));
    }
    watch_.when_readable([this] { receive(); });
}

}  // namespace bc635::daemon
