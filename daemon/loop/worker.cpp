#include "daemon/loop/worker.hpp"

#include <utility>

#include "libbc635/base/errors.hpp"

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

Worker::Worker(EventLoop& loop) : loop_(loop) {
    // The stack will be locked in memory, and the default of 8 MiB is the whole of a user's usual limit.
    constexpr std::size_t kStackBytes = 256U << 10;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    const auto entry = [](void* self) -> void* {
        static_cast<Worker*>(self)->serve();
        return nullptr;
    };
    const int error = pthread_create(&thread_, &attributes, entry, this);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
        throw environment_error("cannot start a thread: {}", errno_text(error));
    }
    pthread_setname_np(thread_, "bc635-worker");
}

Worker::~Worker() {
    {
        const std::lock_guard lock(mutex_);
        ending_ = true;
    }
    changed_.notify_all();
    pthread_join(thread_, nullptr);
}

void Worker::submit(Task task) {
    waiting_.push_back(std::move(task));
    start_next();
}

void Worker::drain() {
    while (current_) {
        {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [this] { return outcome_.has_value(); });
        }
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
    const std::lock_guard lock(mutex_);
    work_ = work ? std::move(work) : [] {};
    changed_.notify_all();
}

void Worker::finish_current() {
    std::unique_lock lock(mutex_);
    const auto outcome = std::exchange(outcome_, std::nullopt);
    lock.unlock();
    if (!outcome) {
        return;  // `drain` came first.
    }
    const auto finish = std::move(current_->finish);
    if (finish) {
        finish(*outcome);
    }
    current_.reset();
    start_next();
}

void Worker::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return work_ || ending_; });
        if (ending_) {
            return;
        }
        Action work = std::exchange(work_, nullptr);
        lock.unlock();
        std::exception_ptr error = attempt(work);
        work = nullptr;
        lock.lock();
        outcome_ = std::move(error);
        changed_.notify_all();
        loop_.post([this] { finish_current(); });
    }
}

}  // namespace bc635::daemon
