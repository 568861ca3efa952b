// What other machines' kernels say, read on whichever this is. arm64's lines and formats are from Linux 6.12.
#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include "engine/probes/spinning.hpp"
#include "engine/probes/timers_accounts.hpp"
#include "engine/stacks/call_chain.hpp"
#include "engine/stacks/kernel_symbols.hpp"
#include "engine/trace/analysis.hpp"
#include "engine/trace/tracepoints.hpp"
#include "engine/trace/untraced_timer.hpp"
#include "libbc635/arch/identity.hpp"
#include "libbc635/clock/line.hpp"
#include "libbc635/result/culprits.hpp"
#include "tests/unit/kernel_tree.hpp"

namespace bc635::architectures {
namespace {

using Type = TraceEvent::Type;
using Names = std::vector<std::string>;

constexpr std::string_view kArm64Interrupts = R"(           CPU0       CPU1
 11:        942        793     GICv3  27 Level     arch_timer
 13:          0          0     GICv3  33 Level     uart-pl011
IPI0:        41         70       Rescheduling interrupts
IPI1:       184        181       Function call interrupts
IPI2:         0          0       CPU stop interrupts
IPI3:         0          0       CPU stop NMIs
IPI4:         0          7       Timer broadcast interrupts
IPI5:         0          0       IRQ work interrupts
Err:          0
)";

std::string hyper_v_interrupts(int count) {
    return "CPU0\nLOC: 0 Local timer interrupts\nHVS: " + std::to_string(count) + " Hyper-V stimer0 interrupts\n";
}

class Architecture : public KernelTree {
protected:
    OwnInterrupts own_interrupts(std::string_view table) {
        put("proc/interrupts", table);
        for (int ipi = 0; ipi < 6; ++ipi) {
            put("sys/kernel/irq/" + std::to_string(ipi + 1) + "/actions", "IPI\n");
            put("sys/kernel/irq/" + std::to_string(ipi + 1) + "/hwirq", std::to_string(ipi));
        }
        put("sys/kernel/irq/40/actions", "eth0\n");
        put("sys/kernel/irq/40/hwirq", "1\n");
        return OwnInterrupts::read(folder_ / "sys", folder_ / "proc");
    }

    std::optional<bool> is_virtual_with(const std::vector<std::pair<Path, std::string>>& files) {
        std::filesystem::remove_all(folder_ / "sys");
        put("proc/cpuinfo", "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\n");
        for (const auto& [file, text] : files) {
            put("sys" / file, text);
        }
        return is_virtual_machine(folder_ / "proc", folder_ / "sys");
    }
};

Names wanted(Traced what, const OwnInterrupts& own) {
    Names events;
    for (const Tracepoint& tracepoint : known_tracepoints()) {
        if (is_wanted_for(what, tracepoint, own)) {
            events.push_back(tracepoint.event);
        }
    }
    return events;
}

TEST_F(Architecture, Arm64sTimerAndIpisHaveTheNamesOfX86sAlsoAtTheirExit) {
    const OwnInterrupts own = own_interrupts(kArm64Interrupts);
    EXPECT_EQ(wanted(Traced::kTimerInterrupts, own), (Names{"irq_handler_entry", "irq_handler_exit"}));

    const std::string fields =
        "format:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
        "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\tfield:int irq;\toffset:8;\tsize:4;\tsigned:1;\n";
    const std::vector<Tracepoint> all = known_tracepoints();
    TraceDecoder decoder(own.names);
    ASSERT_TRUE(decoder.learn(*std::ranges::find(all, "irq_handler_entry", &Tracepoint::event),
                              "name: irq_handler_entry\nID: 101\n" + fields +
                                  "\tfield:__data_loc char[] name;\toffset:12;\tsize:4;\tsigned:0;\n\n"));
    ASSERT_TRUE(decoder.learn(*std::ranges::find(all, "irq_handler_exit", &Tracepoint::event),
                              "name: irq_handler_exit\nID: 100\n" + fields + "\n"));
    const auto event = [&](char id, char irq, std::string_view handler, std::int64_t time_ns = 0) {
        std::string bytes{id, 0, 0, 0, 9, 0, 0, 0, irq, 0, 0, 0, 16, 0, static_cast<char>(handler.size()), 0};
        return decoder.decode(bytes.append(handler), time_ns).value_or(TraceRecord{}).event;
    };
    EXPECT_EQ(event(101, 1, "IPI").name, "reschedule IPI");
    EXPECT_EQ(event(101, 2, "IPI").name, "function call IPI");
    EXPECT_EQ(event(101, 3, "IPI").name, "IPI");
    EXPECT_EQ(event(101, 5, "IPI").name, "local timer");
    EXPECT_EQ(event(101, 6, "IPI").name, "IRQ work");
    EXPECT_EQ(event(101, 40, "eth0").name, "eth0");

    const std::vector events{event(101, 11, "arch_timer", 10), event(100, 11, "", 25), event(101, 2, "IPI", 30),
                             event(100, 2, "", 35)};
    const std::vector<TimerInterrupt> found = timer_interrupts(events, 0, 100);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].exit_ns - found[0].entry_ns, 15);
}

TEST_F(Architecture, TheTimerIsCountedOnEachOfItsLines) {
    std::string later(kArm64Interrupts);
    later.replace(later.find("793"), 3, "893").replace(later.find("7       Timer"), 1, "9");
    EXPECT_EQ(timer_interrupts_between(parse_interrupts(kArm64Interrupts), parse_interrupts(later), {1}), 102U);
    EXPECT_EQ(timer_interrupts_between(parse_interrupts(hyper_v_interrupts(5)),
                                       parse_interrupts(hyper_v_interrupts(85)), {0}),
              80U);
}

TEST_F(Architecture, HyperVsTimerIsSeenByTheTimersThatExpireInIt) {
    const OwnInterrupts unused = own_interrupts(hyper_v_interrupts(0));
    EXPECT_EQ(wanted(Traced::kTimerInterrupts, unused), (Names{"local_timer_entry", "local_timer_exit"}));
    EXPECT_EQ(std::ranges::count(wanted(Traced::kCauses, unused), "hrtimer_expire_entry"), 0);
    EXPECT_EQ(
        std::ranges::count(wanted(Traced::kCauses, own_interrupts(hyper_v_interrupts(5))), "hrtimer_expire_entry"), 1);

    UntracedTimer timer;
    std::vector<TraceEvent> events;
    const auto see = [&](std::int64_t time_ns, Type type, TraceLevel level, std::string_view name = {}) {
        timer.see({{time_ns, type, 7, -1, name}, level}, [&](const TraceRecord& record) {
            if (record.event.type <= Type::kIdle) {
                events.push_back(record.event);
            }
        });
    };
    see(0, Type::kResume, TraceLevel::kTask);
    see(100, Type::kTimerExpiry, TraceLevel::kIrq);
    see(400, Type::kCallbackEnd, TraceLevel::kIrq);
    see(500, Type::kIrqEntry, TraceLevel::kIrq, "hpet");
    see(510, Type::kTimerExpiry, TraceLevel::kIrq);
    see(690, Type::kCallbackEnd, TraceLevel::kIrq);
    see(700, Type::kIrqExit, TraceLevel::kIrq);
    see(710, Type::kTimerExpiry, TraceLevel::kSoftirq);
    see(740, Type::kCallbackEnd, TraceLevel::kSoftirq);
    const std::vector<Cause> causes = causes_of(events, {100, 750, 7, false});
    ASSERT_EQ(causes.size(), 3U);
    EXPECT_EQ(std::tuple(causes[0].name, causes[0].duration_ns), std::tuple("local timer", 300));
    EXPECT_EQ(std::tuple(causes[1].name, causes[1].duration_ns), std::tuple("hpet", 200));
}

TEST_F(Architecture, HyperVsTimerTellsWhetherTheTaskMayStay) {
    for (const bool may_stay : {false, true}) {
        std::vector<TraceEvent> events;
        UntracedTimer().see({{.type = Type::kTimerExpiry, .may_stay = may_stay}, TraceLevel::kIrq},
                            [&](const TraceRecord& record) { events.push_back(record.event); });
        EXPECT_EQ(std::tuple(events.at(0).type, events.at(0).may_stay), std::tuple(Type::kIrqEntry, may_stay));
    }
}

TEST_F(Architecture, ADeviceOnAnI2cBusIsNoTrigger) {
    const InterruptTable table = parse_interrupts(
        "CPU0\n70: 3 1-0020 5 Edge button\n71: 3 pca953x 2-004a 6 Level lid\n72: 3 gpio-mxc 4 1-0020\n"
        "73: 3 IO-APIC 20-fasteoi 1-0020, eth1\n74: 3 1-0020 key\n");
    EXPECT_EQ(table.lines.at(0).handlers, Names{"button"});
    EXPECT_EQ(table.lines.at(1).handlers, Names{"lid"});
    EXPECT_EQ(table.lines.at(2).handlers, Names{"1-0020"});
    EXPECT_EQ(table.lines.at(3).handlers, (Names{"1-0020", "eth1"}));
    EXPECT_EQ(table.lines.at(4).handlers, Names{"key"});
}

TEST_F(Architecture, TheModelIsThatOfTheMeasuredCores) {
    const auto model = [&](const std::vector<int>& cpus) { return cpu_model(cpus, folder_ / "proc", folder_ / "sys"); };
    EXPECT_EQ(model({0}), std::nullopt);
    put("proc/cpuinfo", "model name\t: Intel(R) Xeon(R)\n");
    EXPECT_EQ(model({0}), "Intel(R) Xeon(R)");
    put("sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "0x00000000412fd050\n");
    put("sys/devices/system/cpu/cpu4/regs/identification/midr_el1", "0x00000000414fd0b0\n");
    put("sys/devices/system/cpu/cpu5/regs/identification/midr_el1", "0x00000000414fd0b0\n");
    put("sys/devices/system/cpu/cpu6/regs/identification/midr_el1", "0x00000000611f0221\n");
    EXPECT_EQ(model({4, 5}), "ARM Cortex-A76");
    EXPECT_EQ(model({0, 4}), "ARM Cortex-A55 and ARM Cortex-A76");
    EXPECT_EQ(model({6}), "arm64 implementer 0x61 part 0x022");
}

TEST_F(Architecture, Arm64IsVirtualOrNotOnlyIfItsFirmwareSaysSo) {
    const Path board = "firmware/devicetree/base/compatible";
    const Path maker = "class/dmi/id/sys_vendor";
    const Path product = "class/dmi/id/product_name";
    EXPECT_EQ(is_virtual_with({{board, "linux,dummy-virt"}}), true);
    EXPECT_EQ(is_virtual_with({{board, "raspberrypi,5-model-b"}}), false);
    EXPECT_EQ(is_virtual_with({{board, "xlnx,zynqmp"}, {"hypervisor/type", "xen"}}), true);
    EXPECT_EQ(is_virtual_with({{maker, "Microsoft Corporation"}, {product, "Virtual Machine"}}), true);
    EXPECT_EQ(is_virtual_with({{maker, "Amazon EC2"}, {product, "c7g.large"}}), true);
    EXPECT_EQ(is_virtual_with({{maker, "Amazon EC2"}, {product, "c7g.metal"}}), false);
    EXPECT_EQ(is_virtual_with({{maker, "GIGABYTE"}, {"class/misc/kvm/dev", "10:232"}}), false);
    EXPECT_EQ(is_virtual_with({{maker, "GIGABYTE"}}), std::nullopt);
}

TEST(Arm64Stacks, ASampleHasALinkRegister) {
    const std::vector<std::uint64_t> words{7, 99, 0, PERF_SAMPLE_REGS_ABI_64, 29, 30, 31, 32, 16, 41, 42, 16};
    const CallChain chain = parse_call_chain(words, kArm64StackRegisters).value_or(CallChain{});
    const UserRegisters user = chain.user.value_or(UserRegisters{});
    EXPECT_EQ(std::tuple(user.frame, user.link, user.stack, user.instruction), std::tuple(29U, 30U, 31U, 32U));
    EXPECT_EQ(chain.user_stack, (std::vector<std::uint64_t>{41, 42}));
}

TEST(Arm64Stacks, TheVdsosCallerIsFoundWithOrWithoutItsFrameRecord) {
    const std::vector<std::uint64_t> words{0x1010, 0xa0, 0x1040, 0xb0};
    const auto caller = [&](std::uint64_t frame, std::uint64_t link) {
        const UserRegisters found = caller_by_frame_record({frame, 0x1000, 0x90, link}, {0x1000, words});
        return std::vector{found.frame, found.instruction};
    };
    const std::vector<std::uint64_t> expected{0x1010, 0xa0};
    EXPECT_EQ(caller(0x1010, 0xa0), expected) << "it has made no record";
    EXPECT_EQ(caller(0x1000, 0xa0), expected) << "it has made one";
    EXPECT_EQ(caller(0x1000, 0), expected) << "it has called another";
    EXPECT_EQ(caller(0x1020, 0).back(), 0U) << "the copy has ended";
}

TEST(Arm64Stacks, AModulesMappingSymbolsAreNoFunctions) {
    const KernelSymbols symbols(
        "ffff800008010000 T gic_handle_irq\nffff800008020000 T _etext\nffff800000f00000 t $x\t[e1000]\n"
        "ffff800000f00000 t e1000_intr\t[e1000]\nffff800000f00040 t $d\t[e1000]\n");
    EXPECT_EQ(symbols.frames(std::vector<std::uint64_t>{0xffff800000f00050, 0xffff800008010010}),
              (Frames{"e1000_intr", "gic_handle_irq"}));
}

TEST(Arm64Stacks, ACulpritsSystemCallIsNamed) {
    const auto call = [](Frames stack) {
        stack.insert(stack.end(), {"el0_svc", "el0t_64_sync_handler", "el0t_64_sync", "main"});
        return culprit_of({.causes = {{.kind = "task", .name = "a", .pid = 5, .stack = stack}}}).call;
    };
    EXPECT_EQ(call({"do_sys_poll", "__arm64_sys_ppoll", "invoke_syscall", "el0_svc_common", "do_el0_svc"}), "ppoll()");
    EXPECT_EQ(call({"ksys_sync", "invoke_syscall", "el0_svc_common", "do_el0_svc"}), "sync()");
    EXPECT_EQ(call({"do_signal", "do_notify_resume"}), "");
}

TEST(SlowCounter, ItsRateIsNotRoundedAwayAndItsTickIsInTheError) {
    constexpr double kTickNs = 1e9 / 19'200'000;
    EXPECT_EQ((ProbeCounter{CounterKind::kCpu, kTickNs}.hz()), 19'200'000);
    EXPECT_EQ((ProbeCounter{CounterKind::kCpu, 1 / 2.49993}.hz()), 2'500'000'000);

    ClockModel model;
    model.error_ns = 0;
    model.fresh_until_raw_ns = kSecond;
    const auto error_ns = [&](double tick_ns) {
        return LineMaker().make(model, {.kind = CounterKind::kCpu, .ns_per_tick = tick_ns}, nullptr).at(0).error_ns;
    };
    EXPECT_GE(error_ns(kTickNs), 53U);
    EXPECT_LT(error_ns(0.4), 10U);
}

}  // namespace
}  // namespace bc635::architectures
