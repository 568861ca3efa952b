#include "daemon/loop/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace bc635::daemon {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Steady = std::chrono::steady_clock;

}  // namespace

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
    const auto busy = asio::make_work_guard(*context_);
    context_->restart();
    context_->run();
}

void EventLoop::stop() {
    context_->stop();
}

void EventLoop::post(Action action) {
    asio::post(*context_, std::move(action));
}

class Timer::State : public std::enable_shared_from_this<State> {
public:
    explicit State(EventLoop& loop) : timer_(loop.context().get_executor()) {}

    void set(std::int64_t delay_ns, bool repeats, Action action) {
        timer_.expires_after(std::chrono::nanoseconds(delay_ns));
        // Asio cannot recall a wait that has expired and is queued, so each wait checks that it is still the latest.
        timer_.async_wait([weak = weak_from_this(), setting = ++settings_, delay_ns, repeats,
                           action = std::move(action)](const boost::system::error_code& error) {
            const auto self = weak.lock();
            if (error || !self || self->settings_ != setting) {
                return;
            }
            if (repeats) {
                self->set(delay_ns, true, action);
            }
            action();
        });
    }

    void cancel() {
        ++settings_;
        timer_.cancel();
    }

private:
    asio::basic_waitable_timer<Steady, asio::wait_traits<Steady>, Executor> timer_;
    std::uint64_t settings_ = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop)) {}

void Timer::after(std::int64_t delay_ns, Action action) {
    state_->set(delay_ns, false, std::move(action));
}

void Timer::every(std::int64_t interval_ns, Action action) {
    state_->set(interval_ns, true, std::move(action));
}

void Timer::cancel() {
    state_->cancel();
}

class Watch::State : public asio::posix::basic_stream_descriptor<Executor> {
public:
    using basic_stream_descriptor::basic_stream_descriptor;
    ~State() { release(); }
};

Watch::Watch(EventLoop& loop, int fd) : state_(std::make_shared<State>(loop.context().get_executor(), fd)) {}

void Watch::when_readable(Action action) {
    state_->async_wait(State::wait_read, [weak = std::weak_ptr(state_), action = std::move(action)](const auto&) {
        if (!weak.expired()) {
            action();
        }
    });
}

}  // namespace bc635::daemon
