#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

/// Boost.Asio behind a few classes, so that services compile without it.
namespace bc635::daemon {

using Action = std::function<void()>;

/// Runs every timer, watch and request, on one thread. An exception from any of them ends `run`.
class EventLoop {
public:
    EventLoop();
    ~EventLoop();

    void run();
    void stop();
    /// Runs the action after those that are ready now. Any thread may call this.
    void post(Action action);

    boost::asio::io_context& context() noexcept { return *context_; }

private:
    std::unique_ptr<boost::asio::io_context> context_;
};

/// On the monotonic clock. Nothing runs once it is cancelled or destroyed, which its own action may do.
class Timer {
public:
    explicit Timer(EventLoop& loop);

    /// Each replaces what was set before. `every` counts from the start of one call to the next, and never catches up.
    void after(std::int64_t delay_ns, Action action);
    void every(std::int64_t interval_ns, Action action);
    void cancel();

private:
    class State;
    std::shared_ptr<State> state_;
};

/// Waits on a descriptor, which must outlive it. Nothing runs once it is destroyed, which its own action may do.
class Watch {
public:
    Watch(EventLoop& loop, int fd);

    /// Runs the action once, also for an error or a hang-up.
    void when_readable(Action action);

private:
    class State;
    std::shared_ptr<State> state_;
};

}  // namespace bc635::daemon
