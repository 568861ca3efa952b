#include <bc635/timers.hpp>

#include <algorithm>
#include <climits>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/client/folders.hpp"
#include "libbc635/timers/timer_set.hpp"

struct bc635_timers {
    bc635::timers::TimerSet set;
};

int bc635_timers_open(const char* run_dir, uint32_t capacity, bc635_timers** out) {
    if (out == nullptr) {
        return -EINVAL;
    }
    *out = nullptr;
    if (capacity == 0 || capacity > BC635_TIMERS_MAX_CAPACITY) {
        return -EINVAL;
    }
    try {
        auto timers = std::make_unique<bc635_timers>();
        for (const bc635::Path& folder : bc635::run_folders_to_try(run_dir == nullptr ? "" : run_dir)) {
            if (const int outcome = timers->set.open(folder, capacity); outcome != -ENOENT) {
                *out = outcome == 0 ? timers.release() : nullptr;
                return outcome;
            }
        }
        return -ENOENT;
    } catch (const std::bad_alloc&) {
        return -ENOMEM;
    }
}

int bc635_timers_fd(const bc635_timers* timers) {
    return timers == nullptr ? -EINVAL : timers->set.fd();
}

int bc635_timers_add(bc635_timers* timers, int64_t delay_ns, int64_t period_ns, int64_t tolerance_ns, uint64_t* id) {
    if (delay_ns < 0 || delay_ns > BC635_TIMERS_MAX_SPAN_NS) {
        return -EINVAL;
    }
    return bc635_timers_add_at(timers, bc635::now_ns(CLOCK_MONOTONIC) + delay_ns, period_ns, tolerance_ns, id);
}

int bc635_timers_add_at(bc635_timers* timers, int64_t due_ns, int64_t period_ns, int64_t tolerance_ns, uint64_t* id) {
    try {
        return timers == nullptr ? -EINVAL : timers->set.add({due_ns, period_ns, tolerance_ns}, id);
    } catch (const std::bad_alloc&) {
        return -ENOMEM;
    }
}

int bc635_timers_cancel(bc635_timers* timers, uint64_t id) {
    return timers == nullptr ? -EINVAL : timers->set.cancel(id);
}

int bc635_timers_wait(bc635_timers* timers, bc635_wakeup* wakeups, int most, int64_t timeout_ns) {
    if (timers == nullptr || wakeups == nullptr || most <= 0) {
        return -EINVAL;
    }
    return timers->set.wait({wakeups, static_cast<std::size_t>(most)}, timeout_ns);
}

void bc635_timers_close(bc635_timers* timers) {
    delete timers;
}

namespace bc635 {
namespace {

std::string timer_fault_text(int error_number) {
    switch (error_number) {
        case ENOENT:
            return "no daemon runs there; start bc635d, or name its folder with BC635_RUN_DIR";
        case EACCES:
            return "permission denied; join the group that owns timers.sock";
        case EDQUOT:
            return "this process has its share of sets or of timers; close a set, or ask for less capacity";
        case EBUSY:
            return "the service is full; see 'bc635ctl status'";
        case ETIMEDOUT:
            return "bc635d does not answer; see whether it is stopped";
        case EPROTO:
            return "it has another protocol version; use the libbc635 that came with the running bc635d";
        case EXDEV:
            return "bc635d has another monotonic clock; run both in one time namespace";
        case EPIPE:
            return "bc635d has gone, and the timers with it; open a new set when it is back";
        case ENOSPC:
            return "the set is full; cancel a timer, or open the set with more capacity";
        default:
            return errno_text(error_number);
    }
}

void check_timer_call(std::string_view purpose, int outcome, std::string_view rule = {}) {
    if (outcome == -EINVAL) {
        throw bad_input("cannot {}: {}", purpose, rule);
    }
    if (outcome < 0) {
        throw environment_error("cannot {}: {}", purpose, timer_fault_text(-outcome));
    }
}

constexpr std::string_view kTimingRule =
    "times go from 0 to 10 years, and a period is 0, or at least 1ms and longer than the tolerance";

}  // namespace

Timers::Timers(std::uint32_t capacity, const std::string& run_dir) : timers_(nullptr, bc635_timers_close) {
    bc635_timers* opened = nullptr;
    if (const int outcome = bc635_timers_open(run_dir.c_str(), capacity, &opened); outcome != 0) {
        const std::vector<Path> folders = run_folders_to_try(run_dir);
        check_timer_call("open the timer service in " + join({folders.begin(), folders.end()}, " or "), outcome,
                         fmt::format("the capacity goes from 1 to {}", BC635_TIMERS_MAX_CAPACITY));
    }
    timers_.reset(opened);
}

std::uint64_t Timers::add(Duration delay, Duration period, Duration tolerance) {
    std::uint64_t id = 0;
    check_timer_call("add a timer",
                     bc635_timers_add(timers_.get(), delay.count(), period.count(), tolerance.count(), &id),
                     kTimingRule);
    return id;
}

std::uint64_t Timers::add_at(std::chrono::steady_clock::time_point due, Duration period, Duration tolerance) {
    const std::int64_t due_ns = Duration(due.time_since_epoch()).count();
    std::uint64_t id = 0;
    check_timer_call("add a timer", bc635_timers_add_at(timers_.get(), due_ns, period.count(), tolerance.count(), &id),
                     kTimingRule);
    return id;
}

bool Timers::cancel(std::uint64_t id) {
    const int outcome = bc635_timers_cancel(timers_.get(), id);
    if (outcome != -ENOENT) {
        check_timer_call("cancel a timer", outcome, "the set has been moved from");
    }
    return outcome == 0;
}

std::span<Wakeup> Timers::wait(std::span<Wakeup> room, std::optional<Duration> timeout) {
    const int most = static_cast<int>(std::min<std::size_t>(room.size(), INT_MAX));
    const std::int64_t timeout_ns = timeout ? std::max<std::int64_t>(timeout->count(), 0) : -1;
    const int count = bc635_timers_wait(timers_.get(), room.data(), most, timeout_ns);
    if (count != -EINTR) {
        check_timer_call("wait for a timer", count, "give room for at least one wake-up");
    }
    return room.first(std::max(count, 0));
}

}  // namespace bc635
