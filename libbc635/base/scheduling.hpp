#pragma once

#include <sched.h>

#include <map>
#include <optional>
#include <string>

namespace bc635 {

/// How a thread is scheduled, in the terms of a Cause.
struct TaskScheduling {
    std::string policy;
    int priority = 0;
};

/// Nothing if there is no such thread.
inline std::optional<TaskScheduling> scheduling_of(int thread) {
    const std::map<int, const char*> names{{SCHED_OTHER, "other"}, {SCHED_BATCH, "batch"},
                                           {SCHED_IDLE, "idle"},   {SCHED_FIFO, "fifo"},
                                           {SCHED_RR, "rr"},       {SCHED_DEADLINE, "deadline"}};
    const auto policy = thread > 0 ? names.find(sched_getscheduler(thread) & ~SCHED_RESET_ON_FORK) : names.end();
    sched_param parameters{};
    if (policy == names.end() || sched_getparam(thread, &parameters) != 0) {
        return std::nullopt;
    }
    return TaskScheduling{policy->second, parameters.sched_priority};
}

}  // namespace bc635
