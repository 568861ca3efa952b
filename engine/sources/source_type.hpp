#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/clock/feed.hpp"
#include "engine/doctor/findings.hpp"
#include "engine/measure/options.hpp"
#include "engine/measure/source.hpp"
#include "engine/options/setting.hpp"

namespace bc635 {

/// A request on the daemon's socket that `AlarmSource::answer` takes.
struct SourceRequest {
    std::string command;
    std::string reply_key;
    bool changes = false;              ///< It is only for root and the daemon's own user.
    std::vector<std::string> members;  ///< All that it takes.
};

struct SourceTraits {
    std::vector<std::string> names;  ///< For --source: one for each way to reach it.
    bool automatic = false;          ///< `auto` takes the first such source in the list that `is_present`.
    bool simulated = false;          ///< It is made up in this process, and ends with it.
    bool one_alarm = false;          ///< It has one alarm, for one CPU, rather than one on each.
    bool own_device = false;         ///< It takes --device, and one measurement at a time can have that device.
    bool takes_phase = false;
    bool takes_alarm = false;
    std::vector<SourceRequest> requests;
    std::optional<std::int64_t> only_period_ns;
};

/// A file in sysfs that takes 1 and 0, and cannot be read.
struct DeviceSwitch {
    Path file;
    std::function<std::optional<bool>()> is_on;  ///< It may wait to see. Nothing if that cannot be told now.
};

/// All that can be asked of a kind of source before one is open. It has no state, so several can be open at once.
/// Each call throws Error, with the cause and the fix.
class SourceType {
public:
    using Complain = std::function<void(const std::string&)>;

    explicit SourceType(SourceTraits own) : traits(std::move(own)) {}
    virtual ~SourceType() = default;

    /// Flags that only this source has. They write to `options`.
    virtual std::vector<Setting> settings(MeasureOptions& /*options*/) const { return {}; }
    /// The one spelling of a --device. Only with `own_device`.
    virtual std::string parse_device(std::string_view text) const { return std::string(text); }
    /// Refuses options that can give no alarm on any machine, beyond those that its traits rule out.
    virtual void check(const MeasureOptions& /*options*/) const {}

    virtual bool is_present(const MeasureOptions& /*options*/, const SystemRoots& /*roots*/) const { return true; }
    /// The `SourceInfo::device` that these options lead to.
    virtual std::string find_device(const MeasureOptions& /*options*/) const { return {}; }
    /// Refuses if it is plain, without taking the device from its present owner, that it could not be opened.
    virtual void check_machine(const MeasureOptions& /*options*/) const {}
    /// As root, before `prepare_loans`: what must be on for as long as the service runs.
    virtual std::vector<DeviceSwitch> switches(const MeasureOptions& /*options*/) const { return {}; }
    /// As root, before an unprivileged daemon opens it: prepares the machine, and names the files to lend, in order.
    virtual std::vector<Path> prepare_loans(const MeasureOptions& /*options*/, const Complain& /*complain*/) const {
        return {};
    }
    /// After those, the files that it may read and must never be able to write.
    virtual std::vector<Path> read_only_loans(const MeasureOptions& /*options*/) const { return {}; }

    virtual std::unique_ptr<AlarmSource> open(const MeasureOptions& options, const SystemRoots& roots) const = 0;
    /// Its time, without alarms or a daemon. It changes nothing on the device.
    virtual std::unique_ptr<ClockFeed> open_clock(const MeasureOptions& /*options*/) const { return open_host_feed(); }
    /// Its part of `doctor`. It changes nothing.
    virtual std::vector<Diagnosis> diagnose() const = 0;

    const SourceTraits traits;
};

using SourceTypes = std::vector<const SourceType*>;

}  // namespace bc635
