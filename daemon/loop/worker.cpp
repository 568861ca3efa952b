#include "daemon/loop/worker.hpp"

#include <sys/resource.h>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <utility>

#include "engine/system/background_thread.hpp"

namespace bc635::daemon {
namespace {

std::exception_ptr attempt(const Action& action) {
    try {
        if (action) {
            action();
        }
        return nullptr;
    } catch (const std::exception&) {
        return std::current_exception();
    }
}

}  // namespace

Worker::Worker(EventLoop& loop, bool gives_way) : loop_(loop) {
    start_background_thread("bc635-worker", [this] { thread_ = std::make_unique<boost::asio::thread_pool>(1); });
    if (gives_way) {
        // On Linux this affects only the calling thread.
        submit({.work = [] { setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10); }});
    }
}

Worker::~Worker() = default;

void Worker::submit(Task task) {
    waiting_.push_back(std::move(task));
    start_next();
}

void Worker::drain() {
    while (current_) {
        outcome_.wait();
        finish_current();
    }
}

void Worker::start_next() {
    if (current_ || waiting_.empty()) {
        return;
    }
    current_ = std::move(waiting_.front());
    waiting_.pop_front();
    Action work = std::move(current_->work);
    if (const std::exception_ptr error = attempt(current_->prepare)) {
        work = [error] { std::rethrow_exception(error); };
    }
    std::promise<std::exception_ptr> outcome;
    outcome_ = outcome.get_future();
    boost::asio::post(*thread_, [this, work = std::move(work), outcome = std::move(outcome)]() mutable {
        std::exception_ptr error = attempt(std::exchange(work, nullptr));
        outcome.set_value(std::move(error));
        loop_.post([this, alive = std::weak_ptr(alive_)] { alive.expired() ? void() : finish_current(); });
    });
}

void Worker::finish_current() {
    if (!outcome_.valid() || outcome_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        return;  // `drain` came first.
    }
    const std::exception_ptr error = outcome_.get();
    if (const auto finish = std::move(current_->finish)) {
        finish(error);
    }
    current_.reset();
    start_next();
}

}  // namespace bc635::daemon
