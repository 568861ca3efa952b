#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "libbc635/base/file.hpp"

namespace bc635::cli {

/// What a load is kept to. The keeper sees to it, so it holds also after a crash.
struct LoadConfinement {
    Path scratch;              ///< If not empty: a new folder to run in, which is removed afterwards.
    bool own_network = false;  ///< A network namespace that has only a loopback.
};

/// A shell command that runs beside a measurement. A keeper process starts it, and ends all that it started once the
/// link to this process closes, which even SIGKILL cannot prevent.
class BackgroundLoad {
public:
    /// The last of the load's processes ended by itself.
    struct EarlyEnd {
        std::int64_t after_ns;
        std::int64_t wait_status;  ///< The shell's.
    };

    /// Forks the keeper, so make it before any thread is started or any device is opened. Throws Error.
    BackgroundLoad(const std::string& command, const LoadConfinement& confinement);
    ~BackgroundLoad() { stop(); }

    /// Returns once the shell runs. Throws Error.
    void start();
    /// Does not wait.
    const std::optional<EarlyEnd>& early_end();
    /// Ends the load and waits for that. False if some of it may still run.
    bool stop() noexcept;

private:
    Fd link_;
    pid_t keeper_ = 0;
    std::optional<EarlyEnd> early_end_;
};

/// "the load ended early, after 2s, with exit status 1; ..."
std::string describe_early_end(const BackgroundLoad::EarlyEnd& end);

}  // namespace bc635::cli
