// Card time for C++ applications. <bc635/bc635.h> explains the fields and the guarantees.
#pragma once

#include <bc635/bc635.h>
#include <bc635/error.hpp>

#include <memory>
#include <string>

namespace bc635 {

using Time = bc635_time;

/// Any number of threads may share one. Everything here throws Error.
class BC635_API Clock {
public:
    /// With no folder, it tries BC635_RUN_DIR, or else the user's own daemon and then the service.
    explicit Clock(const std::string& run_dir = {});

    Time now() const { return read(bc635_clock_now); }
    /// Cheaper; its times keep their order only within one thread.
    Time now_unordered() const { return read(bc635_clock_now_unordered); }
    /// The time at a CLOCK_REALTIME stamp that is up to 10 s old.
    Time convert(const timespec& realtime) const;

    bc635_clock* native_handle() const noexcept { return clock_.get(); }

private:
    Time read(int (*call)(bc635_clock*, bc635_time*)) const {
        Time time;
        if (const int outcome = call(clock_.get(), &time); outcome != 0) {
            fail(-outcome);
        }
        return time;
    }
    [[noreturn]] static void fail(int error_number);

    std::unique_ptr<bc635_clock, void (*)(bc635_clock*)> clock_;
};

}  // namespace bc635
