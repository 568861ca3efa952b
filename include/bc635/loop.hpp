// An application's own loop, for C++. <bc635/loop.h> explains the guarantees and the limits.
#pragma once

#include <bc635/loop.h>
#include <bc635/error.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace bc635 {

/// Measures one periodic loop, for one thread at a time. Destroying it closes it.
class BC635_API Loop {
public:
    struct Options {
        std::string name{};
        std::chrono::nanoseconds period{};
        std::chrono::nanoseconds deadline{};  ///< From the due time; zero for the period.
        std::string run_dir{};                ///< Empty for the default.
        std::string output{};                 ///< A result file to write on close, if any.
    };

    /// Throws Error.
    explicit Loop(const Options& options);

    void woke(std::chrono::steady_clock::time_point due) noexcept {
        bc635_loop_woke(loop_.get(), std::chrono::nanoseconds(due.time_since_epoch()).count());
    }
    void done() noexcept { bc635_loop_done(loop_.get()); }
    /// Unlike the destructor, it throws Error if the samples reached no file or daemon that they were meant for.
    void close();

    bc635_loop* native_handle() const noexcept { return loop_.get(); }

private:
    std::unique_ptr<bc635_loop, int (*)(bc635_loop*)> loop_;
};

}  // namespace bc635
