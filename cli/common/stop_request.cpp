#include "cli/common/stop_request.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/system/signals.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

constexpr const char* kSuspensionWarning =
    "this run was suspended by Ctrl-Z or SIGSTOP; the stall that this caused is not the machine's latency, so measure "
    "again";

/// Blocked, SIGCONT still continues the process, and stays as the trace of that.
StopRequest::StopRequest() : signals_(signal_set({SIGINT, SIGTERM, SIGCONT})), awake_ns_(now_ns(CLOCK_MONOTONIC)) {
    // nohup ignores SIGHUP, and blocking it would bring it back.
    struct sigaction hangup {};
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals_, SIGHUP);
    }
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

bool StopRequest::wait(std::int64_t timeout_ns) {
    const std::int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    bool interrupted = false;
    while (!requested_) {
        // A suspension takes time, and interrupts a wait. timeout(1) sends a SIGCONT that continues nothing, but only
        // after the signal that ends the run.
        constexpr std::int64_t kShortestSuspensionNs = 20 * kMillisecond;
        const auto is_pending = [](int signal) {
            sigset_t pending;
            return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
        };
        if (is_pending(SIGCONT) && now_ns(CLOCK_MONOTONIC) - awake_ns_ >= kShortestSuspensionNs &&
            (interrupted || std::ranges::none_of(std::array{SIGINT, SIGTERM, SIGHUP}, is_pending))) {
            was_suspended_ = true;
        }
        const timespec left = to_timespec(std::max<std::int64_t>(timeout_ns - (now_ns(CLOCK_MONOTONIC) - start_ns), 0));
        const int taken = sigtimedwait(&signals_, nullptr, &left);
        interrupted = taken < 0 && errno == EINTR;
        if (interrupted) {
            continue;
        }
        // One that is suspended after its wait has expired, while it waits for a CPU, is not interrupted.
        awake_ns_ = taken < 0 ? start_ns + timeout_ns : now_ns(CLOCK_MONOTONIC);
        if (taken < 0) {
            break;
        }
        requested_ = taken != SIGCONT;
    }
    return requested_;
}

void StopRequest::note_suspension(Result& result) {
    if (std::exchange(was_suspended_, false)) {
        result.merge({.warnings = {kSuspensionWarning}});
    }
}

bool was_suspended(const Result& result) {
    return std::ranges::count(result.warnings, kSuspensionWarning) > 0;
}

}  // namespace bc635::cli
