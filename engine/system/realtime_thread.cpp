#include "engine/system/realtime_thread.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "engine/system/cpus.hpp"
#include "engine/system/realtime.hpp"
#include "engine/system/signals.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// The thread's own descriptor and variables come out of this too.
constexpr std::size_t kStackBytes = 256 << 10;
constexpr std::size_t kLockedStackBytes = 48 << 10;
/// Ignored by default, so one that comes from elsewhere does no harm.
constexpr int kWakeSignal = SIGURG;
/// A thread that was asked to stop, and has not run for this long since, is starved.
constexpr std::int64_t kStarvedNs = 20 * kMillisecond;

/// Without SA_RESTART, so that the signal ends a wait.
void catch_wake_signal() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    sigaction(kWakeSignal, &action, nullptr);
}

Error unusable_cpu(int cpu, int error_number) {
    const CpuSets sets = read_cpu_sets();
    if (!sets.online.empty() && std::ranges::find(sets.online, cpu) == sets.online.end()) {
        return bad_input("CPU {} is offline or does not exist; choose --cpus from {}", cpu,
                         format_cpu_list(sets.online));
    }
    return environment_error(
        "cannot run on CPU {} ({}): it is outside this process's cpuset, which allows {} at least; change --cpus or "
        "the cpuset",
        cpu, errno_text(error_number), format_cpu_list(sets.allowed));
}

}  // namespace

RealtimeThread::RealtimeThread(const std::string& name, int cpu, int priority, Work work)
    : RealtimeThread(name, std::span<const int>(&cpu, 1), SCHED_FIFO, priority, std::move(work)) {}

RealtimeThread::RealtimeThread(const std::string& name, std::span<const int> cpus, int policy, int priority, Work work)
    : work_(std::move(work)), policy_(policy), wanted_priority_(priority) {
    const int cpu = cpus.front();
    catch_wake_signal();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    sigset_t blocked = all_signals_but_faults();
    sigdelset(&blocked, kWakeSignal);
    sigset_t own;
    pthread_sigmask(SIG_SETMASK, &blocked, &own);
    const auto entry = [](void* self) -> void* {
        static_cast<RealtimeThread*>(self)->run();
        return nullptr;
    };
    const int error_number = pthread_create(&thread_, &attributes, entry, this);
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
    pthread_attr_destroy(&attributes);
    if (error_number != 0) {
        throw environment_error("cannot start a thread for CPU {}: {}", cpu, errno_text(error_number));
    }
    pthread_setname_np(thread_, name.substr(0, 15).c_str());
    state_.wait(State::kPreparing);
    // From here and only now, since the thread may never get to run on that CPU.
    if (!pin_thread(id_, cpus)) {
        const int pin_error = errno;
        stop();
        throw unusable_cpu(cpu, pin_error);
    }
}

void RealtimeThread::run() noexcept {
    id_ = gettid();
    stack_ = {static_cast<const std::byte*>(__builtin_frame_address(0)) - kLockedStackBytes, kLockedStackBytes};
    priority_ = request_priority(wanted_priority_, policy_);
    policy_ = sched_getscheduler(0);
    prctl(PR_SET_TIMERSLACK, 1UL);  // The least there is: 0 would mean the default of 50 us.
    set_state(State::kReady);
    state_.wait(State::kReady);
    if (!stopping_) {
        work_(stopping_);
    }
    final_busy_ns_ = now_ns(CLOCK_THREAD_CPUTIME_ID);
    set_state(State::kFinished);
}

void RealtimeThread::set_state(State state) noexcept {
    state_ = state;
    state_.notify_all();
}

std::int64_t RealtimeThread::busy_ns() const noexcept {
    if (finished()) {
        return final_busy_ns_;
    }
    clockid_t clock{};
    return !joined_ && pthread_getcpuclockid(thread_, &clock) == 0 ? now_ns(clock) : 0;
}

void RealtimeThread::start() noexcept {
    State ready = State::kReady;
    state_.compare_exchange_strong(ready, State::kStarted);
    state_.notify_all();
}

void RealtimeThread::request_stop() noexcept {
    if (const std::int64_t busy = busy_ns(); !stopping_.exchange(true) || busy != last_busy_ns_) {
        last_busy_ns_ = busy;
        still_since_ns_ = now_ns(CLOCK_MONOTONIC);
    }
    start();
    if (!finished()) {
        pthread_kill(thread_, kWakeSignal);
    }
}

void RealtimeThread::stop() noexcept {
    while (!joined_) {
        // A signal can land between the work's look at `stopping` and its next wait, so one is not enough.
        request_stop();
        if (now_ns(CLOCK_MONOTONIC) - still_since_ns_ > kStarvedNs && last_busy_ns_ != 0) {
            release_starved_task(id_);
        }
        const timespec deadline = to_timespec(now_ns(CLOCK_REALTIME) + 5 * kMillisecond);
        joined_ = pthread_timedjoin_np(thread_, nullptr, &deadline) == 0;
    }
}

void release_starved_task(pid_t task) noexcept {
    const int cpu = std::max(sched_getcpu(), 0);
    const sched_param ordinary{};
    pin_thread(task, std::span(&cpu, 1));
    sched_setscheduler(task, SCHED_OTHER, &ordinary);
}

void require_usable_cpus(std::span<const int> cpus) {
    for (const int cpu : cpus) {
        const RealtimeThread trial("bc635/trial", cpu, 0, [](const std::atomic<bool>& /*stopping*/) {});
    }
}

}  // namespace bc635
