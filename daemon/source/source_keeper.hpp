#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "daemon/measuring/measuring.hpp"
#include "daemon/service/service.hpp"
#include "engine/sources/source_type.hpp"

namespace bc635::daemon {

/// Does the errands of one measurement's source: its upkeep, and the requests that it answers. A device can take
/// seconds, so they have a thread of their own.
class SourceKeeper final : public Service {
public:
    SourceKeeper(const Facilities& facilities, Measuring& measuring);

    /// Throws Error, or responds sooner or later.
    void answer(const SourceRequest& kind, const Request& request, const Respond& respond);

    void add_status(Value& status) override;
    void stop() override;

private:
    using Done = std::function<void(const std::exception_ptr& error, const Value& outcome)>;

    void take_up(AlarmSource& source);
    void keep_up();
    void run(Errand errand, Done done);

    EventLoop& loop_;
    const Measuring& measuring_;
    Path loan_request_;
    std::int64_t next_loan_request_ns_ = 0;
    AlarmSource* source_ = nullptr;
    std::int64_t earlier_faults_ = 0;  ///< Of the sources that reloads have replaced.
    Timer upkeep_;
    Timer polling_;
    int waiting_ = 0;
    std::optional<Worker> worker_;  ///< Only once there has been work.
};

/// Routes the requests of every registered source to the keeper that `choose` gives. That may throw Error.
void add_source_requests(Router& router, const std::function<SourceKeeper&(const Request&)>& choose);

}  // namespace bc635::daemon
