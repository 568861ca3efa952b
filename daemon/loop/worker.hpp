#pragma once

#include <deque>
#include <exception>
#include <future>
#include <optional>

#include "daemon/loop/event_loop.hpp"

namespace boost::asio {
class thread_pool;
}

namespace bc635::daemon {

/// Work that may block, such as a disk sync. Any step may be empty.
struct Task {
    Action prepare;  ///< On the loop, when the task's turn comes, so that a waiting task holds no copy of its data.
    Action work;     ///< On the worker's thread.
    std::function<void(const std::exception_ptr&)>
        finish;  ///< On the loop, with what the other two threw, if they did.
};

/// A thread that takes tasks one at a time, in order. It is called from the loop's thread, and must be drained
/// before it is destroyed while the loop runs.
class Worker {
public:
    /// With `gives_way`, the loop goes first where the two share a CPU.
    explicit Worker(EventLoop& loop, bool gives_way = false);
    ~Worker();

    void submit(Task task);
    /// Runs every submitted task to its end, without the loop.
    void drain();

private:
    void start_next();
    void finish_current();

    EventLoop& loop_;
    std::deque<Task> waiting_;
    std::optional<Task> current_;
    std::future<std::exception_ptr> outcome_;
    std::shared_ptr<void> alive_ = std::make_shared<char>();  ///< The loop may still hold a call of this.
    std::unique_ptr<boost::asio::thread_pool> thread_;
};

}  // namespace bc635::daemon
