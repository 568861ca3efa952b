#include "daemon/app/notifier.hpp"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cstdlib>

#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {

bool has_service_manager() {
    return secure_getenv("NOTIFY_SOCKET") != nullptr;
}

Notifier::Notifier(EventLoop& loop, Measurements& measurements) : measurements_(measurements), ticking_(loop) {
    if (!has_service_manager()) {
        return;
    }
    constexpr std::uint64_t kLongestIntervalUs = 5'000'000;
    std::uint64_t timeout_us = 0;
    watched_ = sd_watchdog_enabled(0, &timeout_us) > 0;
    // A quarter, so that a loop that is held up for a while, as by a reload, still comes in time.
    const std::uint64_t interval_us =
        watched_ ? std::clamp<std::uint64_t>(timeout_us / 4, 1000, kLongestIntervalUs) : kLongestIntervalUs;
    ticking_.every(static_cast<std::int64_t>(interval_us) * kMicrosecond, [this] { tick(); });
}

void Notifier::ready(std::string note) {
    note_ = std::move(note);
    last_status_ = status_line();
    send("READY=1\n" + last_status_);
}

void Notifier::reloading() const {
    send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now_ns(CLOCK_MONOTONIC) / kMicrosecond));
}

void Notifier::stopping() const {
    send("STOPPING=1\nSTATUS=stopping");
}

void Notifier::tick() {
    if (const std::string status = status_line(); std::exchange(last_status_, status) != status) {
        send(status);
    }
    if (watched_ && measurements_.any_lively()) {
        send("WATCHDOG=1");
    }
}

std::string Notifier::status_line() {
    return fmt::format("STATUS={}{}{}", measurements_.headline(), note_.empty() ? "" : "; ", printable(note_));
}

void Notifier::send(const std::string& message) const {
    if (const int outcome = sd_notify(0, message.c_str()); outcome < 0) {
        log(LogLevel::kDebug, "cannot notify the service manager: {}", errno_text(-outcome));
    }
}

}  // namespace bc635::daemon
