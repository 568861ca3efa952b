#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "engine/trace/libtracefs.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// A folder of our own under tracefs's `instances`, with its own buffers and events. Nothing outside it is written.
class TraceInstance {
public:
    /// Throws Error, with the reason and the fix.
    TraceInstance();
    TraceInstance(const TraceInstance&) = delete;
    TraceInstance& operator=(const TraceInstance&) = delete;
    /// Every file that was opened in it must be closed first.
    ~TraceInstance();

    tracefs_instance* get() const noexcept { return instance_; }

    std::optional<std::string> read(const std::string& file) const;
    /// Throws Error.
    void write(const std::string& file, const std::string& text) const;

private:
    void start_janitor();
    void remove() noexcept;

    Fd root_;
    std::string name_;
    tracefs_instance* instance_ = nullptr;
    Fd free_buffer_;  ///< Closing it makes the kernel stop the trace and free its memory.
    Fd lifeline_;     ///< Closing it makes the janitor remove the instance.
    pid_t janitor_ = 0;
};

}  // namespace bc635
