#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "engine/probes/switch_ring.hpp"
#include "engine/system/realtime_grants.hpp"

namespace bc635 {

/// The threads or the processes of a ring, all on one CPU. None outlives this, or the program.
class SwitchTasks {
public:
    /// The first is a thread of this process in either case. Throws Error.
    SwitchTasks(SwitchRing& ring, int tasks, bool processes, int cpu, int priority);
    SwitchTasks(const SwitchTasks&) = delete;
    SwitchTasks& operator=(const SwitchTasks&) = delete;
    ~SwitchTasks() { end(); }

    std::vector<const RealtimeThread*> threads() const;
    void start() noexcept;
    /// Throws Error if a process has ended, since the others would wait for it for ever.
    void require_all_alive();

private:
    void fork_task(int task, int cpu, int priority);
    void end() noexcept;

    SwitchRing& ring_;
    std::vector<std::unique_ptr<RealtimeThread>> threads_;
    std::vector<pid_t> processes_;
};

}  // namespace bc635
