// Plants one cause of spikes on a CPU, and prints when it acted, in ns since 1970. See tests/support/planted.py.
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Spans = std::vector<std::pair<std::int64_t, std::int64_t>>;

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::int64_t kBurstNs = 4'000'000;
constexpr useconds_t kRestUs = 11'300;  // No multiple of a likely period.
constexpr unsigned kLongestS = 120;
constexpr int kMostActs = 5000;

void require(bool done, const char* what) {
    if (!done) {
        std::perror(what);
        _exit(1);
    }
}

std::int64_t unix_ns() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * kSecond + now.tv_nsec;
}

void move_to(int cpu) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}

void schedule_as(int policy, int priority) {
    const sched_param parameters{priority};
    require(sched_setscheduler(0, policy, &parameters) == 0, "sched_setscheduler");
}

/// As many as are wanted, or as the limit allows.
std::size_t allow_descriptors(rlim_t wanted) {
    constexpr rlim_t kSpare = 16;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::min(limit.rlim_max, wanted + kSpare);
    require(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
    return limit.rlim_cur - kSpare;
}

}  // namespace

/// Nearly all its time is its own, and not the clock's.
extern "C" __attribute__((noinline)) void planted_spin(std::int64_t until_ns) {
    while (unix_ns() < until_ns) {
        for (int turn = 0; turn < 20'000; ++turn) {
            asm volatile("");
        }
    }
}

namespace {

Spans spin(int acts) {
    Spans spans;
    schedule_as(SCHED_FIFO, 99);
    for (int act = 0; act < acts; ++act) {
        usleep(kRestUs);
        const std::int64_t start_ns = unix_ns();
        planted_spin(start_ns + kBurstNs);
        spans.emplace_back(start_ns, unix_ns());
    }
    schedule_as(SCHED_OTHER, 0);
    return spans;
}

/// Only the last is ready, so the kernel queues on all the others, and never sleeps.
Spans poll_many(int acts) {
    std::vector<pollfd> descriptors(allow_descriptors(19'000), {eventfd(0, 0), POLLIN, 0});
    descriptors.back().fd = eventfd(1, 0);
    Spans spans;
    for (int act = 0; act < acts; ++act) {
        usleep(kRestUs);
        const std::int64_t start_ns = unix_ns();
        require(poll(descriptors.data(), descriptors.size(), 1000) == 1, "poll");
        spans.emplace_back(start_ns, unix_ns());
    }
    return spans;
}

/// A span runs from when they are due to when the last can be read. An act that armed them too slowly has none.
Spans expire_together(int acts) {
    std::vector<int> timers(allow_descriptors(4000));
    for (int& timer : timers) {
        timer = timerfd_create(CLOCK_REALTIME, 0);
        require(timer >= 0, "timerfd_create");
    }
    Spans spans;
    std::int64_t arming_ns = 0;
    for (int act = 0; act < acts; ++act) {
        const std::int64_t start_ns = unix_ns();
        const std::int64_t due_ns = start_ns + std::min(arming_ns, kSecond) + kRestUs * 1000;
        const itimerspec setting{.it_value = {due_ns / kSecond, due_ns % kSecond}};
        for (const int timer : timers) {
            require(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr) == 0, "timerfd_settime");
        }
        arming_ns = unix_ns() - start_ns;
        std::uint64_t expirations = 0;
        require(read(timers.back(), &expirations, sizeof expirations) > 0, "read");
        if (start_ns + arming_ns < due_ns) {
            spans.emplace_back(due_ns, unix_ns());
        }
    }
    return spans;
}

/// Of each call, the part in which the first pause that it met went on. Each call sends one IPI, and waits for its end.
Spans first_pauses_within(const Spans& calls, const Spans& pauses) {
    Spans spans;
    for (const auto& call : calls) {
        const auto pause = std::ranges::upper_bound(pauses, call.first, {}, &Spans::value_type::second);
        if (pause != pauses.end() && pause->first >= call.first && pause->first < call.second) {
            spans.emplace_back(pause->first, std::min(pause->second, call.second));
        }
    }
    return spans;
}

/// A second thread keeps the address space in use on `cpu`, so each munmap interrupts it, and it notes its pauses.
Spans unmap_elsewhere(int acts, int cpu, int other_cpu) {
    constexpr std::int64_t kShortestPauseNs = 1000;
    // The kernel flushes up to 33 pages one by one, which takes longer than flushing all.
    const std::size_t size = 32 * sysconf(_SC_PAGESIZE);
    std::atomic<bool> done = false;
    Spans calls;
    Spans pauses;
    calls.reserve(std::size_t{2000} * acts);
    pauses.reserve(calls.capacity());
    move_to(other_cpu);
    std::thread bystander([&] {
        prctl(PR_SET_NAME, "planted-second");
        move_to(cpu);
        for (std::int64_t before_ns = unix_ns(); !done;) {
            const std::int64_t after_ns = unix_ns();
            if (after_ns - before_ns >= kShortestPauseNs && pauses.size() < pauses.capacity()) {
                pauses.emplace_back(before_ns, after_ns);
            }
            before_ns = after_ns;
        }
    });
    for (int act = 0; act < acts; ++act) {
        usleep(kRestUs / 4);
        for (const std::int64_t end_ns = unix_ns() + kBurstNs; unix_ns() < end_ns;) {
            void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            require(memory != MAP_FAILED, "mmap");
            static_cast<volatile char*>(memory)[0] = 1;
            static_cast<volatile char*>(memory)[size - 1] = 1;
            const std::int64_t start_ns = unix_ns();
            munmap(memory, size);
            calls.emplace_back(start_ns, unix_ns());
        }
    }
    done = true;
    bystander.join();
    return first_pauses_within(calls, pauses);
}

}  // namespace

int main(int count, char** words) {
    const std::string kind = count > 1 ? words[1] : "";
    const bool known = kind == "spin" || kind == "poll" || kind == "timers" || kind == "unmap";
    if (!known || count != (kind == "unmap" ? 5 : 4)) {
        std::fputs("usage: planted spin|poll|timers CPU ACTS, or planted unmap CPU ACTS OTHER_CPU\n", stderr);
        return 2;
    }
    alarm(kLongestS);
    const int cpu = std::stoi(words[2]);
    const int acts = std::clamp(std::stoi(words[3]), 0, kMostActs);
    prctl(PR_SET_NAME, ("planted-" + kind).c_str());
    move_to(cpu);
    const Spans spans = kind == "spin"     ? spin(acts)
                        : kind == "poll"   ? poll_many(acts)
                        : kind == "timers" ? expire_together(acts)
                                           : unmap_elsewhere(acts, cpu, std::stoi(words[4]));
    std::printf(R"({"name": "planted-%s", "pid": %d, "spans": [)", kind.c_str(), getpid());
    for (const auto& span : spans) {
        std::printf("%s[%jd, %jd]", &span == spans.data() ? "" : ", ", span.first, span.second);
    }
    std::puts("]}");
}
