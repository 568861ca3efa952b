#pragma once

#include <bc635/result.hpp>

#include <csignal>
#include <cstdint>

namespace bc635::cli {

/// Turns Ctrl-C, SIGTERM and SIGHUP into a request to stop, so that a run can end with its result. Make it before any
/// thread is started. The signals stay blocked afterwards: a second Ctrl-C must not cost the result.
class StopRequest {
public:
    StopRequest();

    /// Waits that long at most, and returns whether a stop has been requested.
    bool wait(std::int64_t timeout_ns);
    /// Warns in the result if Ctrl-Z or SIGSTOP has suspended the process since the last call, as far as `wait` saw.
    void note_suspension(Result& result);

private:
    sigset_t signals_{};
    std::int64_t awake_ns_;  ///< When a wait last ended by itself.
    bool requested_ = false;
    bool was_suspended_ = false;
};

/// Whether `note_suspension` has warned in it.
bool was_suspended(const Result& result);

}  // namespace bc635::cli
