#pragma once

#include <bc635/result.hpp>

#include <functional>
#include <string>
#include <vector>

#include "daemon/app/service.hpp"
#include "libbc635/measure/session.hpp"

namespace bc635::daemon {

/// Runs the measurement, and hands each new part of it to the services that listen.
class Measuring final : public Service {
public:
    using Listener = std::function<void(const Result& part)>;

    Measuring(const Facilities& facilities, const MeasureOptions& options);

    /// Every listener gets every later part, once.
    void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
    /// Takes a part now. This also happens about once a second, and before queries.
    void collect();

    const std::vector<int>& cpus() const noexcept { return session_.cpus(); }
    AlarmSource& source() noexcept { return session_.source(); }

    void add_status(Value& status) override;
    void stop() override;

private:
    Router& router_;
    Session session_;
    Timer collection_;
    std::vector<Listener> listeners_;
    std::vector<std::string> warnings_;
};

}  // namespace bc635::daemon
