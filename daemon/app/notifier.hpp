#pragma once

#include <string>

#include "daemon/app/measurements.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

/// Whether one has started this process, and listens to it.
bool has_service_manager();

/// Tells the service manager how the daemon is, and feeds its watchdog for as long as the event loop turns and some
/// measurement has no sampler that hangs. It does nothing without NOTIFY_SOCKET.
class Notifier {
public:
    Notifier(EventLoop& loop, Measurements& measurements);

    /// After the start, and after each reload. The note follows the status line until the next call.
    void ready(std::string note = {});
    void reloading() const;
    void stopping() const;

private:
    void tick();
    void send(const std::string& message) const;
    std::string status_line();

    Measurements& measurements_;
    bool watched_ = false;
    std::string note_;
    std::string last_status_;
    Timer ticking_;
};

}  // namespace bc635::daemon
