#include "engine/probes/switch_tasks.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {

SwitchTasks::SwitchTasks(SwitchRing& ring, int tasks, bool processes, int cpu, int priority) : ring_(ring) {
    try {
        for (int task = 0; task < tasks; ++task) {
            if (processes && task > 0) {
                fork_task(task, cpu, threads_.front()->priority());
            } else {
                threads_.push_back(std::make_unique<RealtimeThread>(
                    "bc635/switch", cpu, priority,
                    [&ring, task](const std::atomic<bool>& /*stopping*/) { ring.take_part(task); }));
            }
        }
    } catch (...) {
        end();
        throw;
    }
}

void SwitchTasks::fork_task(int task, int cpu, int priority) {
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) {
        throw environment_error("cannot start process {}: {}; give fewer --tasks", task + 1, errno_text());
    }
    if (child > 0) {
        processes_.push_back(child);
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "bc635/switch");
    if (getppid() == parent && pin_this_thread(std::span(&cpu, 1)) && request_priority(priority) == priority) {
        mlockall(MCL_CURRENT | MCL_ONFAULT);
        ring_.take_part(task);
    }
    _exit(0);
}

std::vector<const RealtimeThread*> SwitchTasks::threads() const {
    std::vector<const RealtimeThread*> all(threads_.size());
    std::ranges::transform(threads_, all.begin(), [](const auto& thread) { return thread.get(); });
    return all;
}

void SwitchTasks::start() noexcept {
    std::ranges::for_each(threads_, &RealtimeThread::start);
}

void SwitchTasks::require_all_alive() {
    const auto ended = std::ranges::find_if(processes_, [](pid_t id) { return waitpid(id, nullptr, WNOHANG) != 0; });
    if (ended != processes_.end()) {
        const pid_t id = *ended;
        processes_.erase(ended);
        throw environment_error("process {} of the probe has ended; if memory ran out, give a smaller --working-set",
                                id);
    }
}

void SwitchTasks::end() noexcept {
    // Before they are dismissed: one that ended by itself might be reaped unseen, and its ID given to another.
    for (const pid_t id : processes_) {
        kill(id, SIGKILL);
    }
    ring_.dismiss();
    std::ranges::for_each(threads_, &RealtimeThread::request_stop);
    threads_.clear();
    for (const pid_t id : processes_) {
        release_starved_task(id);
        waitpid(id, nullptr, 0);
    }
}

}  // namespace bc635
