#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "engine/trace/libtracefs.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// Starts the names of the instances that root makes for the service, and removes after it.
constexpr const char* kLentInstancePrefix = "bc635d-";

/// A folder under tracefs's `instances`, with its own buffers and events: a lent one that is free, or else a new one.
/// Nothing outside it is written.
class TraceInstance {
public:
    /// Throws Error, with the reason and the fix.
    TraceInstance();
    TraceInstance(const TraceInstance&) = delete;
    TraceInstance& operator=(const TraceInstance&) = delete;
    /// Every file that was opened in it must be closed first.
    ~TraceInstance();

    tracefs_instance* get() const noexcept { return instance_; }

    Fd open(const std::string& file, int flags) const;
    std::optional<std::string> read(const std::string& file) const;
    /// Throws Error.
    void write(const std::string& file, const std::string& text) const;

private:
    bool claim_lent();
    void start_janitor();
    void remove() noexcept;

    Fd claim_;  ///< Of a lent instance.
    Fd root_;   ///< Empty for a lent instance.
    std::string name_;
    tracefs_instance* instance_ = nullptr;
    Fd free_buffer_;  ///< Closing it makes the kernel stop the trace and free its memory.
    Fd lifeline_;     ///< Closing it makes the janitor remove the instance.
    pid_t janitor_ = 0;
};

}  // namespace bc635
