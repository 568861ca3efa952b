#include <gtest/gtest.h>

#include "engine/measure/late_samples.hpp"
#include "engine/trace/owners.hpp"
#include "engine/trace/remainder.hpp"

namespace bc635::owners {
namespace {

using Type = TraceEvent::Type;
using Level = TraceLevel;
constexpr int kSampler = 7;
constexpr int kApp = 9;
constexpr int kOther = 11;
constexpr int kOrdinary = 120;
constexpr std::int64_t kPinnedHard = 0x0a;

enum Function : std::uint64_t { kNone, kTimerfd, kTick, kWakeup, kFlush, kVmstat, kReap, kUnknown, kGuard };

/// One CPU's trace as the kernel would write it. CPU 1 is the measured one.
struct Cpu {
    explicit Cpu(int number = 1) : log(number, {1}) { at(0, Type::kResume); }

    Cpu& add(TraceRecord record) {
        record.event.pid = pid;
        record.level = levels.back();
        log.see(record);
        if (record.event.type <= Type::kIdle) {
            events.push_back(record.event);
        }
        return *this;
    }
    Cpu& at(std::int64_t time_ns, Type type, std::int64_t number = -1, std::uint64_t function = kNone) {
        return add({.event = {.time_ns = time_ns, .type = type, .number = number}, .function = function});
    }
    Cpu& run(std::int64_t time_ns, int next, std::string_view name, std::int16_t next_priority = kOrdinary) {
        add({{time_ns, Type::kSwitch, pid, next, std::exchange(comm, name), name, false, false,
              std::exchange(priority, next_priority), next_priority}});
        pid = next;
        return *this;
    }
    Cpu& enter(std::int64_t time_ns, std::string_view name, std::int64_t softirq = -1) {
        levels.push_back(softirq < 0 ? Level::kIrq : Level::kSoftirq);
        return add({{time_ns, softirq < 0 ? Type::kIrqEntry : Type::kSoftirqEntry, pid, softirq, name}});
    }
    Cpu& leave(std::int64_t time_ns) {
        at(time_ns, levels.back() == Level::kIrq ? Type::kIrqExit : Type::kSoftirqExit);
        levels.pop_back();
        return *this;
    }
    Cpu& arm(std::int64_t time_ns, std::uint64_t timer, Function function, std::int64_t due_ns, std::int64_t mode = 0) {
        return add({{time_ns, Type::kTimerStart, pid, mode}, {}, function, timer, due_ns});
    }
    Cpu& expire(std::int64_t time_ns, std::uint64_t timer, Function function) {
        return add({{time_ns, Type::kTimerExpiry}, {}, function, timer, time_ns});
    }

    OwnerLog log;
    std::vector<TraceEvent> events;
    std::vector<Level> levels{Level::kTask};
    int pid = kApp;
    std::string_view comm = "app";
    std::int16_t priority = kOrdinary;
};

struct Machine {
    /// The largest cause of that time on CPU 1.
    Cause chief(std::int64_t start_ns, std::int64_t end_ns) const {
        const OwnerSources sources{
            [](std::uint64_t function) -> std::string {
                return std::array{
                    "", "timerfd_tmrproc",     "tick", "hrtimer_wakeup", "flush_tlb_func", "vmstat", "reap",
                    "", "perf_swevent_hrtimer"}[function];
            },
            [](int pid) { return pid == kApp ? "app" : ""; },
            [&](int) { return name_now; },
            [&](int) { return scheduling; },
            [&](std::int64_t) {
                return std::vector{&zero.log, &one.log, &two.log};
            },
            traces_ipi_sends,
            kSampler};
        return causes_of(one.events, {start_ns, end_ns, kSampler},
                         [&](Cause& cause, std::span<const Stint> stints) {
                             add_owner(cause, stints, one.events, one.log, sources);
                         })
            .front();
    }

    Cpu zero{0};
    Cpu one{1};
    Cpu two{2};
    std::optional<TaskScheduling> scheduling;
    bool traces_ipi_sends = true;
    std::string name_now;
};

TEST(Owners, ATaskHasThePriorityOfThatTimeAndAPolicyOnlyIfItsPresentOneFits) {
    const auto shown = [](std::int16_t came, std::int16_t left, std::optional<TaskScheduling> now) {
        Machine machine{.scheduling = std::move(now)};
        machine.one.run(10, kOther, "hog", came).priority = left;
        machine.one.run(900, kSampler, "sampler");
        const Cause cause = machine.chief(100, 900);
        return cause.policy + "/" + (cause.priority ? std::to_string(*cause.priority) : "");
    };
    EXPECT_EQ(shown(0, 0, {{"fifo", 99}}), "fifo/99");
    EXPECT_EQ(shown(9, 9, {{"rr", 90}}), "rr/90");
    EXPECT_EQ(shown(139, 139, {{"batch", 0}}), "batch/0");
    EXPECT_EQ(shown(-1, -1, {}), "deadline/0");
    EXPECT_EQ(shown(0, 0, {}), "/99");
    EXPECT_EQ(shown(0, 0, {{"other", 0}}), "/99");
    EXPECT_EQ(shown(120, 120, {{"deadline", 0}}), "/0");
    EXPECT_EQ(shown(0, 120, {{"other", 0}}), "/");
}

TEST(Owners, ThousandsOfTimersAreNamedWithTheTaskThatArmedThem) {
    Machine machine;
    constexpr int kTimers = 5000;
    for (int timer = 1; timer <= kTimers; ++timer) {
        machine.one.arm(timer, timer, kTimerfd, 10'000);
    }
    machine.one.run(6000, kOther, "bystander").enter(10'000, kLocalTimerName);
    for (int timer = 1; timer <= kTimers; ++timer) {
        machine.one.expire(10'000 + 10 * timer, timer, kTimerfd);
    }
    machine.one.expire(60'010, 9999, kTick).leave(60'020);
    EXPECT_EQ(machine.chief(40'015, 60'020).owner, "timerfd_tmrproc 2000 times, armed by app [9]");
}

TEST(Owners, ATimerHasNoOwnerRatherThanAWrongOne) {
    constexpr std::int64_t kDue = kSecond;
    const auto owner_after = [](const std::function<void(Cpu&)>& before, Function function = kTimerfd) {
        Machine machine;
        before(machine.one);
        machine.one.enter(kDue, kLocalTimerName).expire(kDue + 1, 1, function).leave(kDue + 100);
        return machine.chief(kDue, kDue + 100).owner;
    };
    const auto armed = [](Function function, std::int64_t due_ns, std::int64_t mode = 0) {
        return [=](Cpu& cpu) { cpu.arm(5, 1, function, due_ns, mode); };
    };
    EXPECT_EQ(owner_after(armed(kTimerfd, kDue)), "timerfd_tmrproc, armed by app [9]");
    EXPECT_EQ(owner_after(armed(kUnknown, kDue), kUnknown), "a function without a symbol, armed by app [9]");
    EXPECT_EQ(owner_after(armed(kWakeup, kDue, kPinnedHard), kWakeup), "hrtimer_wakeup, armed by app [9]");
    EXPECT_EQ(owner_after(armed(kTick, kDue, kPinnedHard), kTick), "tick");
    EXPECT_EQ(owner_after(armed(kWakeup, kDue)), "timerfd_tmrproc");
    EXPECT_EQ(owner_after(armed(kTimerfd, 10)), "timerfd_tmrproc");
    EXPECT_EQ(owner_after(armed(kTimerfd, 2 * kDue)), "timerfd_tmrproc");
    EXPECT_EQ(owner_after([](Cpu& cpu) { cpu.arm(5, 1, kTimerfd, kDue).at(9, Type::kResume); }), "timerfd_tmrproc");
    EXPECT_EQ(owner_after(
                  [](Cpu& cpu) { cpu.arm(5, 1, kTimerfd, kDue).enter(6, "eth1").arm(7, 1, kTimerfd, kDue).leave(8); }),
              "timerfd_tmrproc");
    EXPECT_EQ(owner_after([](Cpu& cpu) {
                  cpu.arm(5, 1, kTimerfd, 20).run(6, kOther, "bystander").enter(20, kLocalTimerName);
                  cpu.expire(21, 1, kTimerfd).at(22, Type::kCallbackEnd).arm(22, 1, kTimerfd, kDue).leave(23);
              }),
              "timerfd_tmrproc, armed by app [9]");
}

TEST(Owners, AnIpiNamesWhoSentItHereSinceTheLastOfItsKind) {
    Machine machine;
    const unsigned long cpus_one_and_two = 0b110;
    machine.two.pid = kOther;
    machine.two.at(10, Type::kIpiSend, 1, kUnknown).at(80, Type::kIpiSend, 0, kUnknown).at(90, Type::kIpiSend, 1);
    machine.zero.add({.event = {95, Type::kIpiSend},
                      .function = kUnknown,
                      .cpus = {reinterpret_cast<const char*>(&cpus_one_and_two), sizeof cpus_one_and_two}});
    machine.zero.enter(390, "eth1").at(391, Type::kIpiSend, 1).leave(392);
    machine.one.enter(20, kCallIpiName)
        .leave(30)
        .enter(100, kCallIpiName)
        .at(101, Type::kIpiCall, -1, kFlush)
        .leave(200);
    machine.one.enter(200, kRescheduleIpiName).leave(300).enter(400, kRescheduleIpiName).leave(500);
    machine.one.enter(600, kCallIpiName).at(601, Type::kIpiCall, -1, kReap).leave(700);
    EXPECT_EQ(machine.chief(150, 200).owner, "TLB shootdown, sent by app [9] on CPU 0");
    EXPECT_EQ(machine.chief(200, 300).owner, "sent by pid 11 on CPU 2");
    EXPECT_EQ(machine.chief(400, 500).owner, "sent by a handler on CPU 0");
    EXPECT_EQ(machine.chief(600, 700).owner, "reap");
}

TEST(Owners, ASenderHasItsPresentNameAndIsLeftOutIfOthersCallsCameWithIt) {
    Machine machine{.name_now = "renamed"};
    machine.zero.at(90, Type::kIpiSend, 1, kUnknown).at(290, Type::kIpiSend, 1, kUnknown);
    machine.one.enter(100, kCallIpiName).at(101, Type::kIpiCall, -1, kFlush).leave(200);
    machine.one.enter(300, kCallIpiName)
        .at(301, Type::kIpiCall, -1, kReap)
        .at(302, Type::kIpiCall, -1, kFlush)
        .leave(400);
    EXPECT_EQ(machine.chief(100, 200).owner, "TLB shootdown, sent by renamed [9] on CPU 0");
    EXPECT_EQ(machine.chief(300, 400).owner, "TLB shootdown");
}

TEST(Owners, TheAlarmAndTheGuardAreNoOwnersAndTheOthersKeepOneOrder) {
    for (const std::int64_t tick_ns : {150, 250}) {
        Machine machine;
        Cpu& cpu = machine.one;
        cpu.run(1, kSampler, "sampler").arm(2, 1, kWakeup, 100).arm(3, 3, kTick, 100, kPinnedHard).run(4, kApp, "app");
        cpu.enter(100, kLocalTimerName).expire(100, 1, kWakeup).expire(300, 2, kGuard).expire(500, 3, kTick);
        cpu.expire(500 + tick_ns, 4, kTimerfd).leave(900);
        EXPECT_EQ(machine.chief(100, 900).owner, "tick; timerfd_tmrproc");
        EXPECT_EQ(machine.chief(100, 510).owner, "the sampler's own timers");
    }
}

TEST(Owners, ACallbackMustTakeATenthOfTheWholeInterrupt) {
    const auto owner_of = [](int timers, std::int64_t each_ns) {
        Machine machine;
        machine.one.enter(1000, kLocalTimerName);
        for (int timer = 1; timer <= timers; ++timer) {
            machine.one.expire(1000 * timer, timer, kTimerfd).at(1000 * timer + each_ns, Type::kCallbackEnd);
        }
        machine.one.leave(301'000);
        return machine.chief(1000, 301'000).owner;
    };
    EXPECT_EQ(owner_of(1, 2000), "");
    EXPECT_EQ(owner_of(1, 200'000), "timerfd_tmrproc");
    EXPECT_EQ(owner_of(250, 50), "timerfd_tmrproc 250 times");
}

TEST(Owners, AnOlderKernelNamesAShootdownsSenderOnlyIfThereIsNoOther) {
    const auto owner_with = [](const std::function<void(Cpu&)>& third_cpu) {
        Machine machine{.traces_ipi_sends = false};
        machine.zero.run(1, kOther, "earlier")
            .at(50, Type::kTlbFlush, 4)
            .run(60, kApp, "app")
            .at(90, Type::kTlbFlush, 4);
        machine.one.enter(100, kCallIpiName).at(110, Type::kTlbFlush, 1).leave(200);
        third_cpu(machine.two);
        return machine.chief(100, 200).owner;
    };
    const std::string unknown = "TLB shootdown, sender unknown before Linux 6.4";
    EXPECT_EQ(owner_with([](Cpu&) {}), "TLB shootdown, sent by app [9] on CPU 0");
    EXPECT_EQ(owner_with([](Cpu& cpu) { cpu.at(80, Type::kTlbFlush, 4); }), unknown);
    EXPECT_EQ(owner_with([](Cpu& cpu) { cpu.at(300, Type::kResume); }), unknown);
}

TEST(Owners, ASoftirqNamesWhatRaisedItAndWhatItRan) {
    Machine machine;
    Cpu& cpu = machine.one;
    cpu.enter(10, "eth1")
        .at(11, Type::kSoftirqRaise, 3)
        .leave(12)
        .enter(13, "disk")
        .at(14, Type::kSoftirqRaise, 4)
        .leave(15);
    cpu.enter(20, "NET_RX", 3).at(90, Type::kSoftirqRaise, 3).leave(100).enter(100, "NET_RX", 3).leave(200);
    cpu.at(210, Type::kSoftirqRaise, 3).enter(220, "NET_RX", 3).leave(300).enter(300, "NET_RX", 3).leave(400);
    cpu.arm(401, 1, kTimerfd, 410).enter(410, kLocalTimerName).at(411, Type::kSoftirqRaise, 8).leave(412);
    cpu.enter(420, "HRTIMER", 8)
        .expire(421, 1, kTimerfd)
        .enter(430, kLocalTimerName)
        .expire(431, 2, kTick)
        .leave(440)
        .leave(500);
    EXPECT_EQ(machine.chief(20, 100).owner, "raised by irq eth1");
    EXPECT_EQ(machine.chief(100, 200).owner, "raised by softirq NET_RX");
    EXPECT_EQ(machine.chief(220, 300).owner, "raised by app [9]");
    EXPECT_EQ(machine.chief(300, 400).owner, "");
    EXPECT_EQ(machine.chief(420, 500).owner, "raised by irq local timer; timerfd_tmrproc, armed by app [9]");
}

TEST(Owners, AKworkerNamesItsWorkUnlessItMayHaveChangedElsewhere) {
    for (const auto& [name, after_a_rest] : {std::pair("kworker/1:2", "vmstat"), {"kworker/u8:1", ""}}) {
        Machine machine;
        Cpu& cpu = machine.one;
        cpu.run(10, kOther, name).at(11, Type::kWorkStart, -1, kReap).at(99, Type::kWorkEnd);
        cpu.at(100, Type::kWorkStart, -1, kVmstat)
            .run(300, kApp, "app")
            .run(400, kOther, name)
            .run(500, kSampler, "sampler");
        EXPECT_EQ(machine.chief(20, 300).owner, "reap; vmstat");
        EXPECT_EQ(machine.chief(300, 400).owner, "");
        EXPECT_EQ(machine.chief(400, 500).owner, after_a_rest);
    }
}

TEST(Remainder, TheUsualWayBackIsACauseOfItsOwnOnceItIsKnown) {
    const auto remainder = [](std::int64_t duration_ns) {
        return Cause{"unseen", "firmware or hypervisor", duration_ns};
    };
    const auto usual = [](std::int64_t duration_ns) {
        return Cause{"unseen", "usual way back to user space", duration_ns};
    };
    const Cause task{"task", "hog", 50};
    WayBack way_back;
    const auto parted = [&](std::vector<Cause> causes) {
        way_back.take_out(causes);
        return causes;
    };
    way_back.learn({remainder(9000)});
    way_back.learn({remainder(10)});
    way_back.learn({{"untraced", "no trace", 5}, remainder(1)});
    EXPECT_NE(parted({remainder(55)}).at(0).owner.find("not yet known"), std::string::npos);
    way_back.learn({task, remainder(12)});
    EXPECT_TRUE(parted({remainder(55), task}) == (std::vector{task, remainder(43), usual(12)}));
    EXPECT_TRUE(parted({task, remainder(8)}) == (std::vector{task, usual(8)}));
    EXPECT_TRUE(parted({task}) == std::vector{task});
}

TEST(Remainder, TheCountersSayWhichOfTheTwoMoved) {
    const auto told = [](std::map<int, std::int64_t> steal_ns, std::optional<std::uint64_t> smis) {
        return describe_hidden_time({0, {{0, 0}, {1, kSecond}}, 5}, {299'500'000, std::move(steal_ns), smis}, 1);
    };
    EXPECT_EQ(told({{1, 1020 * kMillisecond}}, {}), "hypervisor: steal time rose by 20ms in the 300ms around it");
    EXPECT_EQ(told({}, 7), "firmware: the SMI count rose by 2 in the 300ms around it");
    EXPECT_EQ(told({{0, kHour}, {1, kSecond}}, 5),
              "steal time, which counts in steps of 10ms, did not move; the SMI count did not move");
    EXPECT_EQ(told({}, {}), "");
}

TEST(LateSamples, AnySampleOfAStageIsGivenOnRequest) {
    LateSamples late(200);
    late.offer(1, 10, {});
    EXPECT_FALSE(late.take_any(1));
    late.offer(0, 20, {});
    EXPECT_FALSE(late.take_any(1));
    late.offer(1, 30, {});
    late.offer(1, 900, {});
    EXPECT_EQ(late.take_any(1).value_or(LateSample{}).latency_ns, 30);
    EXPECT_FALSE(late.take_any(1));
}

}  // namespace
}  // namespace bc635::owners
