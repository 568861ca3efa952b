#pragma once

#include <pthread.h>

#include <optional>
#include <vector>

#include "libbc635/base/file.hpp"
#include "libbc635/loop/wire.hpp"

namespace bc635::loops {

/// Keeps a loop offered to whichever daemon runs. An ordinary thread does that, which sleeps while one has the loop.
class Link {
public:
    /// Makes the first offer, and waits for the answer.
    Link(std::vector<Path> folders, const Hello& hello, Fd memory);
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link() { stop_thread(); }

    /// The error number of the last offer's refusal; 0 if it was taken, or there was no daemon. Not while it keeps on.
    int refusal() const noexcept { return refusal_; }
    void keep_offering() noexcept;
    /// Makes a last offer if need be, and gives the daemon a moment to count the last samples.
    void finish();

private:
    void offer();
    /// Waits until the daemon answers or goes. False if the thread is to stop instead.
    bool listen(std::int64_t patience_ns) noexcept;
    void stop_thread() noexcept;

    std::vector<Path> folders_;
    Hello hello_;
    Fd memory_;
    Fd socket_;
    Fd stop_;
    int refusal_ = 0;
    std::optional<pthread_t> thread_;
};

}  // namespace bc635::loops
