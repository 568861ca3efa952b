#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace bc635 {

/// A thread on one CPU, with a small stack, no timer slack and, if granted, a real-time priority. It holds its work
/// back until `start`, so that memory can be locked after all threads exist and before any of them measures.
class RealtimeThread {
public:
    /// The work must return soon after `stopping` is set. Until it does, a signal keeps interrupting its system calls.
    using Work = std::function<void(const std::atomic<bool>& stopping)>;

    /// Throws Error, naming the CPUs that can be used, if this one cannot.
    RealtimeThread(const std::string& name, int cpu, int priority, Work work);
    /// With another policy than SCHED_FIFO, or free to move among several CPUs.
    RealtimeThread(const std::string& name, std::span<const int> cpus, int policy, int priority, Work work);
    ~RealtimeThread() { stop(); }

    void start() noexcept;
    /// Asks the work to end, without waiting.
    void request_stop() noexcept;
    /// Waits for the work to end. A thread that is starved is moved to where it can.
    void stop() noexcept;
    bool finished() const noexcept { return state_ == State::kFinished; }

    /// What was granted: a real-time priority, or 0.
    int priority() const noexcept { return priority_; }
    int policy() const noexcept { return policy_; }
    int wanted_priority() const noexcept { return wanted_priority_; }
    /// Its CPU time so far.
    std::int64_t busy_ns() const noexcept;
    pid_t id() const noexcept { return id_; }
    std::span<const std::byte> stack() const noexcept { return stack_; }

private:
    enum class State { kPreparing, kReady, kStarted, kFinished };

    void run() noexcept;
    void set_state(State state) noexcept;

    Work work_;
    int policy_;
    int wanted_priority_;
    int priority_ = 0;
    pid_t id_ = 0;
    std::span<const std::byte> stack_;
    pthread_t thread_{};
    bool joined_ = false;
    std::int64_t last_busy_ns_ = 0;   ///< Once it is asked to stop: its CPU time, and since when that has stood still.
    std::int64_t final_busy_ns_ = 0;  ///< The clock of a thread that has ended cannot be read.
    std::int64_t still_since_ns_ = 0;
    std::atomic<State> state_{State::kPreparing};
    std::atomic<bool> stopping_{false};
};

/// Lets a starved thread or process run, so that it can end: as an ordinary task, on the caller's own CPU.
void release_starved_task(pid_t task) noexcept;

/// Throws Error, as a RealtimeThread would, unless a thread can run on each of these CPUs.
void require_usable_cpus(std::span<const int> cpus);

}  // namespace bc635
