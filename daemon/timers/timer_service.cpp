#include "daemon/timers/timer_service.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>

#include "daemon/log/log.hpp"
#include "engine/system/realtime_grants.hpp"

namespace bc635::daemon {
namespace {

/// Each set takes a descriptor. The control socket's clients, the store and the source keep theirs.
timers::DispatcherLimits limits_within_open_files() {
    constexpr rlim_t kKeptForOthers = 640;
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    timers::DispatcherLimits limits;
    limits.sets = std::min<rlim_t>(limits.sets, files.rlim_cur - std::min(kKeptForOthers, files.rlim_cur));
    limits.sets_per_process = std::max<std::size_t>(limits.sets / 4, 1);
    return limits;
}

}  // namespace

TimerService::TimerService(const Facilities& facilities, int priority, bool strict)
    : listener_(facilities.folders.run / timers::kTimerSocketName),
      dispatcher_(limits_within_open_files(), listener_.fd()),
      thread_([this, &loop = facilities.loop](const std::stop_token& stop) {
          const std::stop_callback on_stop(stop, [this] { dispatcher_.stop(); });
          try {
              dispatcher_.run();
          } catch (const std::exception&) {
              loop.post([failure = std::current_exception()] { std::rethrow_exception(failure); });
          }
      }) {
    pthread_setname_np(thread_.native_handle(), "bc635/timers");
    reconfigure(priority, strict);
}

void TimerService::reconfigure(int priority, bool strict) {
    const sched_param wanted{.sched_priority = priority};
    if (priority == priority_ ||
        pthread_setschedparam(thread_.native_handle(), priority > 0 ? SCHED_FIFO : SCHED_OTHER, &wanted) == 0) {
        priority_ = priority;
        denial_.clear();
        return;
    }
    const std::string denial = fmt::format(
        "real-time priority {0} was denied to the timer service, so any task can delay its wake-ups. Run as root, or "
        "raise the rtprio limit to {0}",
        priority);
    if (strict) {
        require_all_granted({denial});
    }
    denial_ = denial;
    log_line(LogLevel::kWarning, denial_);
}

void TimerService::add_status(Value& status) {
    status.set("timers", dispatcher_.figures().set("priority", priority_));
    add_warning(status, denial_);
}

}  // namespace bc635::daemon
