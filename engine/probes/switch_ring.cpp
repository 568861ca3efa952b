#include "engine/probes/switch_ring.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <new>

#include "engine/measure/tally.hpp"
#include "engine/probes/arithmetic.hpp"
#include "engine/probes/probe.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kCacheLineBytes = 64;

std::uint64_t switches_of_this_thread() noexcept {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

std::shared_ptr<std::byte> map_pages(std::size_t size, int sharing) {
    void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        throw environment_error("cannot get {} KiB of memory: {}; give fewer --tasks or a smaller --working-set",
                                size >> 10, errno_text());
    }
    return {static_cast<std::byte*>(start), [size](std::byte* pages) { munmap(pages, size); }};
}

}  // namespace

struct SwitchRing::Shared {
    Word round{0};    ///< The controller raises it.
    Word started{0};  ///< The last task to arrive raises it to match.
    std::atomic<int> arrived{0};
    std::atomic<int> finished{0};
    std::atomic<bool> dismissed{false};
    std::atomic<std::uint64_t> kernel_switches{0};
    std::atomic<bool> baton_is_free{false};  ///< For yield, where the scheduler picks who is next.
    std::array<Word, kMostSwitchTasks> batons{};

    SwitchMethod method = SwitchMethod::kYield;
    std::int64_t length_ticks = 0;
    int last_holder = 0;
    int leaving = 0;
    bool time_is_up = false;
    std::uint64_t began_at = 0;
    std::uint64_t passed_at = 0;
    SwitchCounts counts;
    Tally tally;
};

void SwitchCounts::add(const SwitchCounts& more) noexcept {
    handovers += more.handovers;
    all_handovers += more.all_handovers;
    kernel_switches += more.kernel_switches;
    bare_calls += more.bare_calls;
    bare_ns += more.bare_ns;
}

std::vector<std::string> doubts_about_switches(const Series& series, const SwitchCounts& counts) {
    std::vector<std::string> doubts;
    const double alternated = ratio_of(series.count(), counts.handovers).value_or(1);
    if (alternated < 0.99) {
        doubts.push_back(
            fmt::format("{}: only {:.1f}% of the handovers reached another task, and the rest gave no "
                        "sample; tasks take turns reliably only at real-time priority",
                        series.name, 100 * alternated));
    }
    const double switches = ratio_of(counts.kernel_switches, counts.all_handovers).value_or(1);
    if (switches > 1.1) {
        doubts.push_back(
            fmt::format("{}: the kernel counted {:.2f} switches for each handover, so some samples hold "
                        "more than one; other tasks share the CPU",
                        series.name, switches));
    }
    return doubts;
}

SwitchRing::SwitchRing(int tasks, std::uint64_t working_set_bytes, bool processes, ProbeCounter counter)
    : tasks_(tasks),
      working_set_bytes_((working_set_bytes + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes),
      futex_flags_(processes ? 0 : FUTEX_PRIVATE_FLAG),
      counter_(counter),
      shared_memory_(map_pages(sizeof(Shared), MAP_SHARED)),
      working_sets_(map_pages(std::max<std::size_t>(tasks * working_set_bytes_, 1), MAP_PRIVATE)),
      shared_(*new (shared_memory_.get()) Shared) {
    for (int task = 0; task < tasks; ++task) {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) {
            throw environment_error("cannot make {} pipes: {}; give fewer --tasks, or raise ulimit -n", tasks,
                                    errno_text());
        }
        pipes_.push_back({Fd(ends[0]), Fd(ends[1])});
    }
}

void SwitchRing::futex(Word& word, int operation, std::uint32_t value) const noexcept {
    syscall(SYS_futex, &word, operation | futex_flags_, value, nullptr, nullptr, 0);
}

bool SwitchRing::wait_for_value(Word& word, std::uint32_t value) const noexcept {
    while (word != value && !shared_.dismissed) {
        futex(word, FUTEX_WAIT, value - 1);
    }
    return !shared_.dismissed;
}

void SwitchRing::touch_working_set(int task) const noexcept {
    auto* const bytes = reinterpret_cast<volatile char*>(working_sets_.get()) + task * working_set_bytes_;
    for (std::size_t offset = 0, size = working_set_bytes_; offset < size; offset += kCacheLineBytes) {
        bytes[offset] = static_cast<char>(bytes[offset] + 1);
    }
}

void SwitchRing::pass_baton(int to) const noexcept {
    switch (shared_.method) {
        case SwitchMethod::kYield:
            shared_.baton_is_free.store(true, std::memory_order_release);
            break;
        case SwitchMethod::kFutex:
            shared_.batons[to].store(1, std::memory_order_release);
            futex(shared_.batons[to], FUTEX_WAKE, 1);
            break;
        case SwitchMethod::kPipe:
            // The pipe is empty and its reading end is open, so this neither waits nor fails.
            [[maybe_unused]] const ssize_t written = write(pipes_[to].writing.get(), "", 1);
            break;
    }
}

bool SwitchRing::await_yielded_baton() const noexcept {
    constexpr int kMostVainYields = 1000;
    for (int yields = 0; !shared_.dismissed.load(std::memory_order_relaxed); yields += yields < kMostVainYields) {
        // If the holder is stopped or dead, yielding for ever would keep everything else off the CPU.
        if (yields < kMostVainYields) {
            sched_yield();
        } else {
            usleep(1000);
        }
        if (shared_.baton_is_free.exchange(false, std::memory_order_acquire)) {
            return true;
        }
    }
    return false;
}

/// It makes its system call even if the baton is there already, so that the bare calls are the same calls.
bool SwitchRing::await_baton(int task) const noexcept {
    if (shared_.method == SwitchMethod::kYield) {
        return await_yielded_baton();
    }
    while (!shared_.dismissed.load(std::memory_order_relaxed)) {
        if (shared_.method == SwitchMethod::kFutex) {
            futex(shared_.batons[task], FUTEX_WAIT, 0);
            if (shared_.batons[task].exchange(0, std::memory_order_acquire) != 0) {
                return true;
            }
        } else if (char baton = 0; read(pipes_[task].reading.get(), &baton, 1) == 1) {
            return true;
        }
    }
    return false;
}

/// While the others sleep, the task hands the baton to itself, and times that as a switch is timed.
bool SwitchRing::time_bare_calls(int task) const noexcept {
    touch_working_set(task);
    std::int64_t ticks = 0;
    while (ticks < shared_.length_ticks / 8 || shared_.counts.bare_calls == 0) {
        const std::uint64_t passed_at = counter_.now();
        pass_baton(task);
        if (!await_baton(task)) {
            return false;
        }
        touch_working_set(task);
        ticks += std::max<std::int64_t>(counter_.now() - passed_at, 0);
        ++shared_.counts.bare_calls;
    }
    shared_.counts.bare_ns = counter_.to_ns(ticks);
    return true;
}

/// The first lap is not timed: in it the tasks are still coming out of their sleep.
void SwitchRing::take_turn(int task) const noexcept {
    touch_working_set(task);
    const std::uint64_t now = counter_.now();
    if (shared_.counts.all_handovers <= static_cast<std::uint64_t>(tasks_)) {
        shared_.began_at = now;
    } else {
        ++shared_.counts.handovers;
        if (shared_.last_holder != task && now >= shared_.passed_at) {
            shared_.tally.add_sample(counter_.to_ns(now - shared_.passed_at));
        }
        shared_.time_is_up = now - shared_.began_at >= static_cast<std::uint64_t>(shared_.length_ticks);
    }
    shared_.last_holder = task;
}

/// The last to arrive wakes the rest. The controller could not: a task that yields at real-time priority would keep it
/// from waking the others.
bool SwitchRing::play_round(int task, std::uint32_t round) const noexcept {
    const bool leads = ++shared_.arrived == tasks_;
    if (leads ? !time_bare_calls(task) : !wait_for_value(shared_.started, round)) {
        return false;
    }
    if (leads) {
        shared_.started = round;
        futex(shared_.started, FUTEX_WAKE, INT_MAX);
    }
    const int next = (task + 1) % tasks_;
    std::optional<std::uint64_t> switches_before;
    for (bool holds = leads, leaves = false; !leaves; holds = false) {
        if (!holds && !await_baton(task)) {
            return false;
        }
        if (!shared_.time_is_up) {
            take_turn(task);
        }
        if (!switches_before) {
            switches_before = switches_of_this_thread();
        }
        leaves = shared_.time_is_up;
        if (!leaves || ++shared_.leaving < tasks_) {
            shared_.counts.all_handovers += leaves ? 0 : 1;
            shared_.passed_at = counter_.now();
            pass_baton(next);
        }
    }
    shared_.kernel_switches += switches_of_this_thread() - *switches_before;
    ++shared_.finished;
    return true;
}

void SwitchRing::take_part(int task) noexcept {
    touch_working_set(task);
    for (std::uint32_t round = 1; wait_for_value(shared_.round, round) && play_round(task, round);) {
        ++round;
    }
}

void SwitchRing::begin_round(SwitchMethod method, std::int64_t length_ns) noexcept {
    shared_.method = method;
    shared_.length_ticks = counter_.to_ticks(length_ns);
    shared_.leaving = 0;
    shared_.time_is_up = false;
    shared_.counts = {};
    shared_.kernel_switches = 0;
    shared_.arrived = 0;
    shared_.finished = 0;
    ++shared_.round;
    futex(shared_.round, FUTEX_WAKE, INT_MAX);
}

bool SwitchRing::round_is_over() const noexcept {
    return shared_.finished == tasks_;
}

Series SwitchRing::collect(SwitchCounts& counts) {
    shared_.counts.kernel_switches = shared_.kernel_switches;
    counts.add(shared_.counts);
    return shared_.tally.drain();
}

void SwitchRing::dismiss() noexcept {
    shared_.dismissed = true;
}

std::span<const std::byte> SwitchRing::memory() const noexcept {
    return {shared_memory_.get(), sizeof(Shared)};
}

}  // namespace bc635
