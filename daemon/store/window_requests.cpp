#include "daemon/store/window_requests.hpp"

#include <sys/resource.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {
namespace {

constexpr int kMostWaitingWindows = 512;

std::int64_t window_of(const Request& request) {
    try {
        return parse_duration(request.text("last"), kShortestWindowNs, kLongestWindowNs);
    } catch (const Error& error) {
        throw bad_input(R"({}; "last" is a duration such as "5m")", error.what());
    }
}

}  // namespace

WindowRequests::WindowRequests(const Facilities& facilities, const LiveRun& live, const RecentPast& past,
                               const Result& overdue)
    : router_(facilities.router), live_(live), past_(past), overdue_(overdue), worker_(facilities.loop) {
    // Where it shares a CPU with the loop, the loop goes first. On Linux this affects only the calling thread.
    worker_.submit({.work = [] { setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10); }});
}

void WindowRequests::answer(const Request& request, const Respond& respond) {
    struct Job {
        Result empty;
        Result overdue;
        PastSlices slices;
        ReplyLine reply;
    };
    const std::int64_t last_ns = window_of(request);
    if (waiting_ >= kMostWaitingWindows) {
        throw environment_error("{} requests already wait for a window; try again later", kMostWaitingWindows);
    }
    ++waiting_;
    const auto job = std::make_shared<Job>();
    const auto prepare = [this, job, last_ns] {
        router_.refresh_if_stale();
        job->empty = emptied(live_.state().run);
        job->overdue = overdue_;
        job->slices = past_.window(last_ns, now_ns(CLOCK_BOOTTIME));
    };
    const auto work = [job, last_ns] {
        Result window = join_window(std::move(job->empty), job->slices, last_ns);
        window.merge(job->overdue);
        job->reply = success_line("result", to_value(window));
    };
    const auto finish = [this, job, respond](const std::exception_ptr& error) {
        --waiting_;
        respond(error ? refusal_line(error) : job->reply);
    };
    worker_.submit({prepare, work, finish});
}

}  // namespace bc635::daemon
