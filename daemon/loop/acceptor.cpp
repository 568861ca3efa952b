#include "daemon/loop/acceptor.hpp"

#include <sys/socket.h>

#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

Acceptor::Acceptor(EventLoop& loop, int listening, int most_in_turn, std::function<void(Fd)> admit)
    : listening_(listening),
      most_in_turn_(most_in_turn),
      admit_(std::move(admit)),
      watch_(loop, listening),
      pause_(loop) {
    watch_.when_readable([this] { accept_some(); });
}

void Acceptor::accept_some() {
    try {
        for (int i = 0; i < most_in_turn_; ++i) {
            if (Fd socket(accept4(listening_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)); socket) {
                admit_(std::move(socket));
            } else if (errno == EAGAIN) {
                break;
            } else {
                throw environment_error("{}", errno_text());
            }
        }
        watch_.when_readable([this] { accept_some(); });
    } catch (const std::exception& error) {
        log(LogLevel::kDebug, "cannot take a connection: {}", error.what());
        pause_.after(100 * kMillisecond, [this] { accept_some(); });
    }
}

}  // namespace bc635::daemon
