#include <elf.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "engine/stacks/binary.hpp"
#include "engine/stacks/stacks.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::stacks {
namespace {

using Type = TraceEvent::Type;
using Words = std::vector<std::uint64_t>;
constexpr std::int64_t kUs = kMicrosecond;

Fd file_holding(std::string_view bytes) {
    Fd file(memfd_create("stacks", MFD_CLOEXEC));
    EXPECT_TRUE(write_all(file.get(), bytes));
    lseek(file.get(), 0, SEEK_SET);
    return file;
}

TEST(GuardTiming, FiresAThresholdAfterTheDueTimeAndNeverAtAHighRate) {
    GuardTiming timing(1000 * kUs);
    EXPECT_EQ(timing.interval_ns(4030 * kUs, 5000 * kUs, 200 * kUs), 1170 * kUs);
    EXPECT_EQ(timing.interval_ns(7999 * kUs, 8000 * kUs, kUs), 100 * kUs);
    EXPECT_EQ(timing.interval_ns(9900 * kUs, 9000 * kUs, 200 * kUs), 100 * kUs);
}

TEST(GuardTiming, FollowsACardThatRunsSlow) {
    GuardTiming timing(kSecond);
    timing.interval_ns(4 * kSecond, 5 * kSecond, 20 * kUs);
    // Each alarm comes 50 us later than was foreseen.
    EXPECT_EQ(timing.interval_ns(5 * kSecond + 50 * kUs, 6 * kSecond + 50 * kUs, 20 * kUs), kSecond + 70 * kUs);
    EXPECT_EQ(timing.interval_ns(8 * kSecond + 200 * kUs, 9 * kSecond + 200 * kUs, 20 * kUs), kSecond + 70 * kUs);
}

TEST(CallChain, IsReadAsTheManualLaysItOutAndNeverPastItsEnd) {
    Words words{std::uint64_t{8} << 32 | 7, 99, 6, PERF_CONTEXT_KERNEL, 11, 12, PERF_CONTEXT_USER, 21, 22};
    const CallChain plain = parse_call_chain(words).value_or(CallChain{});
    EXPECT_EQ(std::tuple(plain.process, plain.thread, plain.time_ns, plain.kernel),
              std::tuple(7, 8, 99, Words{11, 12}));
    EXPECT_EQ(plain.user.value_or(UserRegisters{}).instruction, 21U);

    words.insert(words.end(), {PERF_SAMPLE_REGS_ABI_64, 31, 32, 33, 24, 41, 42, 43, 16});
    const CallChain full = parse_call_chain(words, kX86StackRegisters).value_or(CallChain{});
    EXPECT_EQ(full.user.value_or(UserRegisters{}).stack, 32U);
    EXPECT_EQ(full.user_stack, (Words{41, 42}));

    std::mt19937_64 random(1);
    for (int round = 0; round < 2000; ++round) {
        Words damaged(words.begin(), words.begin() + 1 + random() % words.size());
        damaged[random() % damaged.size()] = random() >> random() % 64;
        const CallChain chain =
            parse_call_chain(damaged, round % 2 == 0 ? kX86StackRegisters : kArm64StackRegisters).value_or(CallChain{});
        EXPECT_LT(chain.kernel.size() + chain.user_stack.size(), damaged.size());
    }
}

constexpr std::string_view kKallsyms = R"(0000000000000000 A fixed_percpu_data
ffffffff81000100 T do_sys_poll.constprop.0
ffffffff81000200 T __do_softirq
ffffffff81000200 T __softirqentry_text_start
ffffffff81000300 t net_rx_action
ffffffff81000400 T asm_common_interrupt
ffffffff81000500 T _raw_spin_unlock_irq
ffffffff81000600 T _etext
ffffffff82000000 D jiffies
ffffffffc0001000 t eth_interrupt)"
                                       "\t[eth]\nffffffffc0005000 t bpf_prog_1\t[bpf]\n";
constexpr std::uint64_t kPoll = 0xffffffff81000110;
constexpr std::uint64_t kSoftirq = 0xffffffff81000210;
constexpr std::uint64_t kReceive = 0xffffffff81000310;
constexpr std::uint64_t kEntry = 0xffffffff81000410;
constexpr std::uint64_t kUnlock = 0xffffffff81000510;

TEST(KernelSymbols, NameWhatTheyAreSureOfAndGiveNoAddress) {
    const KernelSymbols symbols(kKallsyms);
    // The first is where the CPU was; the others are return addresses.
    EXPECT_EQ(symbols.frames(Words{0xffffffff81000200, 0xffffffff81000200, 0xffffffffc0001010}),
              (Frames{"__do_softirq", "do_sys_poll", "eth_interrupt"}));
    EXPECT_EQ(symbols.frames(Words{0xffffffffc0005010, 0xffffffff82000010, 16, kPoll}),
              (Frames{"[kernel]", "do_sys_poll"}));
    EXPECT_TRUE(symbols.is_built_in(kPoll) && !symbols.is_built_in(0xffffffffc0001010));
    EXPECT_EQ(KernelSymbols().frames(Words{kPoll, kEntry}), Frames{"[kernel]"});
    EXPECT_THROW(KernelNames(file_holding("0000000000000000 T _text\n")), Error);

    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        std::string damaged(kKallsyms.substr(0, 1 + random() % kKallsyms.size()));
        damaged[random() % damaged.size()] = "\n\t 0"[random() % 4];
        EXPECT_EQ(KernelSymbols(damaged).frames(Words{kPoll}).size(), 1U);
    }
}

TEST(FunctionName, IsDemangledUnlessThatWouldExplode) {
    EXPECT_EQ(function_name("_ZN5robot4stepEi.cold"), "robot::step(int)");
    EXPECT_EQ(function_name("main.loop"), "main.loop");
    EXPECT_EQ(function_name("_Zbroken"), "_Zbroken");
    // Each parameter is A<P, P>, where P is the one before.
    std::string doubling = "_Z1f1AIiiES_IS0_S0_E";
    EXPECT_EQ(function_name(doubling), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    for (const char last : std::string_view("123456789ABCDEF")) {
        doubling += fmt::format("S_IS{0}_S{0}_E", last);
    }
    EXPECT_TRUE(function_name(doubling) == doubling);
}

TEST(Binary, ADamagedFileGivesLessAndNothingElse) {
    const std::string whole = read_file("/usr/bin/true", 16 << 20);
    Elf64_Ehdr header;
    std::memcpy(&header, whole.data(), sizeof header);
    EXPECT_GT(Binary(file_holding(whole).get()).bytes_held(), 0U);
    EXPECT_EQ(Binary(file_holding("#!/bin/sh\n").get()).bytes_held(), 0U);
    const Words words(64, 0x1000);
    std::mt19937_64 random(1);
    for (int round = 0; round < 200; ++round) {
        std::string damaged = whole;
        for (int fault = 0; fault < 8; ++fault) {
            const std::size_t from = fault % 2 == 0 ? header.e_shoff : 0;
            damaged[from + random() % (whole.size() - from)] = static_cast<char>(random());
        }
        const Binary binary(file_holding(damaged).get());
        EXPECT_LE(binary.bytes_held(), 2 * Binary::kLargestTables);
        const std::uint64_t address = header.e_entry + random() % 4096;
        binary.function_at(address);
        const auto caller = binary.caller(address, {0x7100, 0x7000, address}, {0x7000, words});
        EXPECT_TRUE(!caller || caller->stack > 0x7000);
    }
}

#if defined(__x86_64__) || defined(__aarch64__)
std::uint64_t end_of_own_stack() {
    pthread_attr_t attributes;
    void* start = nullptr;
    std::size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
    return reinterpret_cast<std::uint64_t>(start) + size;
}

/// What the kernel would sample here.
__attribute__((noinline, no_sanitize("address", "thread"))) void sample_self(CallChain& chain) {
    ucontext_t context;
    getcontext(&context);
#ifdef __x86_64__
    const auto value = [&](int name) { return static_cast<std::uint64_t>(context.uc_mcontext.gregs[name]); };
    const UserRegisters registers{value(REG_RBP), value(REG_RSP), value(REG_RIP)};
#else
    const UserRegisters registers{context.uc_mcontext.regs[29], context.uc_mcontext.sp, context.uc_mcontext.regs[30]};
#endif
    chain = {0, getpid(), gettid(), {}, registers};
    chain.user_stack.resize(std::min<std::size_t>(8192, end_of_own_stack() - registers.stack) / 8);
    const auto* word = reinterpret_cast<const volatile std::uint64_t*>(registers.stack);
    for (std::uint64_t& copy : chain.user_stack) {
        copy = *word++;
    }
}

int compare_and_sample(const void* /*one*/, const void* /*other*/, void* chain) {
    sample_self(*static_cast<CallChain*>(chain));
    return 0;
}

TEST(UserNames, UnwindThroughALibraryWithoutFramePointers) {
    CallChain chain;
    std::array<int, 2> numbers{};
    qsort_r(numbers.data(), numbers.size(), sizeof(int), compare_and_sample, &chain);
    CallChain after_exec = chain;
    after_exec.user = {.stack = 4096, .instruction = chain.user.value_or(UserRegisters{}).instruction};
    CallChain gone = chain;
    gone.process = gone.thread = 1 << 30;

    UserNames names;
    std::vector<UserFrames> all;
    for (int tries = 0; tries < 200 && (all.empty() || all[0].task.empty()); ++tries) {  // A busy machine is too slow.
        usleep(tries * 1000);
        all = names.frames({chain, after_exec, gone});
    }
    const std::string stack = join(all[0].frames, ";");
    EXPECT_TRUE(stack.starts_with("bc635::stacks::(anonymous namespace)::sample_self(bc635::CallChain&);")) << stack;
    EXPECT_LT(stack.find("compare_and_sample"), stack.find(";libc.so.6+0x")) << stack;
    EXPECT_LT(stack.find(";libc.so.6+0x"), stack.find("qsort_r;")) << stack;
    EXPECT_NE(stack.find("::TestBody()"), std::string::npos) << stack;
    EXPECT_EQ(all[1].frames, Frames{"[user]"});
    EXPECT_EQ(all[2].frames, Frames{"[user]"});
}
#endif

constexpr int kSampler = 7;
constexpr int kCard = 20;

/// One CPU's trace and what its guard saw, in microseconds.
struct Scene {
    std::vector<TraceEvent> events{{.time_ns = 0}};
    std::vector<Glimpse> glimpses;
    int pid = kSampler;
    std::string_view comm = "sampler";

    Scene& at(std::int64_t us, Type type, std::string_view name = {}, std::int64_t number = -1) {
        events.push_back({us * kUs, type, pid, number, name});
        return *this;
    }
    Scene& run(std::int64_t us, int next, std::string_view name) {
        events.push_back({us * kUs, Type::kSwitch, std::exchange(pid, next), next, std::exchange(comm, name), name});
        return *this;
    }
    Scene& wake(std::int64_t us) {
        return at(us, Type::kIrqEntry, kLocalTimerName)
            .at(us + 1, Type::kWaking, {}, kSampler)
            .at(us + 2, Type::kIrqExit);
    }
    Scene& guard(std::int64_t us, Words kernel, const char* function = "main", bool wakes = false) {
        glimpses.push_back({(us + 1) * kUs, pid, std::move(kernel), UserFrames{{function}, std::string(comm)}});
        return wakes ? wake(us) : at(us, Type::kIrqEntry, kLocalTimerName).at(us + 2, Type::kIrqExit);
    }
};

/// The causes that have a stack, for an alarm that was due at 100.
std::string stacks_in(const Scene& scene, std::int64_t end_us, int irq = -1, const Scene* other = nullptr) {
    const Holdup holdup{100 * kUs, end_us * kUs, kSampler, true, false, irq};
    auto causes =
        other != nullptr ? causes_across(other->events, scene.events, holdup) : causes_of(scene.events, holdup);
    attach_stacks(causes, holdup, {scene.events, scene.glimpses},
                  other != nullptr ? CpuRecord{other->events, other->glimpses} : CpuRecord{},
                  [](auto chain) { return KernelSymbols(kKallsyms).frames(chain); });
    std::string text;
    for (const Cause& cause : causes) {
        text += cause.stack.empty() ? "" : cause.name + ": " + join(cause.stack, " ") + "; ";
    }
    return text;
}

TEST(Attribution, EachTaskGetsItsOwnChiefStackOfThatDelay) {
    Scene scene;
    scene.run(10, 8, "one").guard(50, {}, "before").guard(60, {}, "before").guard(70, {}, "before").wake(102);
    scene.guard(200, {}, "rare").guard(300, {kPoll}).guard(400, {kPoll});
    scene.run(600, 9, "two")
        .guard(700, {}, "spin")
        .run(900, 10, "three")
        .run(1000, kSampler, "sampler")
        .guard(1002, {});
    EXPECT_EQ(stacks_in(scene, 1100), "one: do_sys_poll main; two: spin; ");

    scene.glimpses[6].thread = 8;
    scene.glimpses[4].user = scene.glimpses[5].user = UserFrames{{"other"}, "after-exec"};
    EXPECT_EQ(stacks_in(scene, 1100), "one: do_sys_poll [user]; ");
}

TEST(Attribution, FewGlimpsesOfALongTimeOutweighManyOfAShortOne) {
    Scene scene;
    scene.run(10, 8, "one").wake(102);
    for (std::int64_t us = 300; us < 530'000; us += us < 30'000 ? 200 : 50'000) {
        scene.guard(us, {}, us < 30'000 ? "prepare" : "hog");
    }
    EXPECT_EQ(stacks_in(scene.run(530'000, kSampler, "sampler"), 530'001), "one: hog; ");
}

TEST(Attribution, ALowPriorityIsLeftOutIfTheTaskRanItsOwnCodeAfterTheWaking) {
    const auto kept = [](int priority, std::int64_t woken_us, const Words& kernel) {
        Scene scene;
        scene.run(10, 8, "one");
        woken_us < 300 ? scene.wake(woken_us).guard(300, kernel) : scene.guard(300, kernel, "main", true);
        scene.run(900, kSampler, "sampler").events.back().next_priority = 99 - 80;
        std::vector<Cause> causes{{.kind = "task", .name = "one", .pid = 8, .policy = "fifo", .priority = priority}};
        attach_stacks(causes, {100 * kUs, 901 * kUs, kSampler, true}, {scene.events, scene.glimpses}, {},
                      [](auto) { return Frames(); });
        EXPECT_EQ(causes[0].policy.empty(), !causes[0].priority);
        return causes[0].priority.has_value();
    };
    EXPECT_FALSE(kept(79, 102, {}));
    EXPECT_TRUE(kept(80, 102, {}));
    EXPECT_TRUE(kept(79, 102, {kPoll}));
    EXPECT_TRUE(kept(79, 300, {}));
}

TEST(Attribution, ALateInterruptShowsWhereInterruptsCameBackOnButNoUserCode) {
    Scene kernel;
    kernel.run(10, 8, "one").guard(600, {kUnlock, kPoll}, "main", true).run(800, kSampler, "sampler");
    EXPECT_EQ(stacks_in(kernel, 801), "late interrupt under one: _raw_spin_unlock_irq do_sys_poll main; ");
    Scene hypervisor;
    hypervisor.run(10, 8, "one").guard(600, {}, "main", true).run(604, kSampler, "sampler");
    EXPECT_EQ(stacks_in(hypervisor, 605), "");
}

TEST(Attribution, ATaskUnderAHandlerOrASoftirqIsABystander) {
    Scene handler;
    handler.run(10, 8, "one").at(90, Type::kIrqEntry, "eth1").at(599, Type::kIrqExit).guard(600, {kPoll}, "main", true);
    EXPECT_EQ(stacks_in(handler.run(604, kSampler, "sampler"), 605), "");
    Scene softirq;
    softirq.run(10, 8, "one")
        .wake(102)
        .at(200, Type::kSoftirqEntry, "NET_RX")
        .guard(300, {kReceive, kSoftirq, kEntry, kPoll});
    softirq.at(600, Type::kSoftirqExit).run(700, kSampler, "sampler");
    EXPECT_EQ(stacks_in(softirq, 701), "NET_RX: net_rx_action __do_softirq; ");
    Scene leaving;
    leaving.run(10, 8, "one").wake(102).guard(300, {kSoftirq, kEntry, kPoll}).run(700, kSampler, "sampler");
    EXPECT_EQ(stacks_in(leaving, 701), "one: do_sys_poll main; ");
}

TEST(Attribution, TheGuardsOwnInterruptDoesNotPassForACardsThatIsLate) {
    for (const std::string task : {"one", "irq/20-eth1"}) {
        Scene scene;
        scene.run(10, 8, task).guard(300, {kPoll}).at(900, Type::kIrqEntry, "bc635", kCard).at(902, Type::kIrqExit);
        scene.run(904, 9, "irq/20-bc635").at(906, Type::kWaking, {}, kSampler).run(908, kSampler, "sampler");
        EXPECT_EQ(causes_of(scene.events, {100 * kUs, 909 * kUs, kSampler, true, false, kCard})[0].kind, "unseen");
        EXPECT_EQ(stacks_in(scene, 909, kCard),
                  task == "one" ? "" : "late interrupt under irq/20-eth1: do_sys_poll main; ");
    }
}

TEST(Attribution, OfTwoCpusEachAnswersForItsOwnTime) {
    Scene serving;
    serving.run(10, 8, "one").guard(600, {kUnlock}).wake(603).guard(800, {kPoll}).guard(900, {kPoll});
    Scene own;
    own.run(10, 9, "two")
        .guard(300, {}, "early")
        .guard(400, {}, "early")
        .guard(800, {}, "spin")
        .run(1000, kSampler, "sampler");
    EXPECT_EQ(stacks_in(own, 1001, -1, &serving), "late interrupt under one: _raw_spin_unlock_irq main; two: spin; ");
}

}  // namespace
}  // namespace bc635::stacks
