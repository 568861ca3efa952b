#include <random>

#include "driver/pci/irq_line.hpp"
#include "engine/system/interrupts.hpp"
#include "tests/unit/driver/pci_tree.hpp"

namespace bc635 {
namespace {

using HandlerNames = std::vector<std::string>;

constexpr std::string_view kProcInterrupts = R"(           CPU0       CPU2
  9:          0          0   IO-APIC    9-fasteoi
 16:         12          3   IO-APIC-fasteoi   uhci_hcd:usb3
 20: 4294967295       9889  IR-IO-APIC  20-fasteoi   eth1, vfio-intx(0000:00:04.0)
 24:          0          1  IR-PCI-MSI-0000:00:1c.0    0-edge      PCIe PME, pciehp
 27:          5          6     GICv3  30 Level     arch_timer
LOC:     123456     654321   Local timer interrupts
ERR:          4
)";

TEST(Interrupts, TheTableIsReadAsEachArchitectureWritesIt) {
    const InterruptTable table = parse_interrupts(kProcInterrupts);
    EXPECT_EQ(table.cpus, (std::vector{0, 2}));
    ASSERT_EQ(table.lines.size(), 7U);
    EXPECT_EQ(table.find(9)->handlers, HandlerNames{});
    EXPECT_EQ(table.find(16)->handlers, HandlerNames{"uhci_hcd:usb3"});
    EXPECT_EQ(table.find(20)->handlers, (HandlerNames{"eth1", "vfio-intx(0000:00:04.0)"}));
    EXPECT_EQ(table.find(20)->total(), 4'294'977'184U);
    EXPECT_EQ(table.find(24)->handlers, (HandlerNames{"PCIe PME", "pciehp"}));
    EXPECT_EQ(table.find(27)->handlers, HandlerNames{"arch_timer"});
    EXPECT_EQ(table.lines[5].description, "Local timer interrupts");
    EXPECT_EQ(table.lines[6].total(), 4U);
    EXPECT_EQ(table.find(21), nullptr);
}

TEST(Interrupts, DamagedTextNeverGivesMoreCountsThanCpus) {
    EXPECT_TRUE(parse_interrupts("").lines.empty());
    std::mt19937 random(635);
    for (int round = 0; round < 500; ++round) {
        std::string text(kProcInterrupts.substr(0, 1 + random() % kProcInterrupts.size()));
        for (int edit = 0; edit < 8; ++edit) {
            text[random() % text.size()] = "\n :,-9x\xFF"[random() % 8];
        }
        const InterruptTable table = parse_interrupts(text);
        for (const InterruptLine& line : table.lines) {
            EXPECT_TRUE(!line.counts.empty() && line.counts.size() <= table.cpus.size()) << text;
        }
    }
}

class Line : public PciTree {
protected:
    void SetUp() override {
        PciTree::SetUp();
        add_device();
        attach_driver("uio_pci_generic");
        put_line("eth1,uio_pci_generic");
    }

    Path affinity() const { return roots().procfs / "irq/20/smp_affinity_list"; }
    IrqLine open_line() {
        return {card(), roots(), [this] { return own_; }};
    }

    std::uint64_t own_ = 40;
};

TEST_F(Line, ThreadsAreFoundByShortenedNamesButNotAmongPrograms) {
    int pid = 10;
    for (const char* name :
         {"irq/20-uio_pci_", "irq/20-s-uio_pci_generic", "irq/20-eth1", "irq/2-uio_pci_g", "irq/20-uio_pci_"}) {
        put(roots().procfs / std::to_string(pid++) / "comm", name);
    }
    put(roots().procfs / "14/cmdline", "./a.out");
    EXPECT_EQ(find_interrupt_threads(20, "uio_pci_generic", roots().procfs), (std::vector<pid_t>{10, 11}));
}

TEST_F(Line, ProcfsStandsInForSysfs) {
    std::filesystem::remove_all(roots().sysfs / "kernel");
    put(roots().procfs / "interrupts", kProcInterrupts);
    attach_driver("vfio-pci");
    EXPECT_EQ(irq_sharers(card(), roots()), (HandlerNames{"eth1", "vfio-intx(0000:00:04.0)"}));
}

TEST_F(Line, OtherInterruptsLeaveOutTheCardsOwnAndOneOnItsWay) {
    IrqLine line = open_line();
    EXPECT_EQ(line.conditions()["shared_with"], Value(HandlerNames{"eth1"}));
    put_line("uio_pci_generic", 101);
    own_ += 100;
    EXPECT_EQ(line.conditions()["other_interrupts"], Value(0));
    put_line("uio_pci_generic", 601);
    EXPECT_EQ(line.conditions()["other_interrupts"], Value(500));
}

TEST_F(Line, OtherInterruptsAreCountedAcrossTheWrapsOfACpusCount) {
    IrqLine line = open_line();
    line.conditions();
    for (std::int64_t billions = 1; billions <= 9; ++billions) {
        put_line("uio_pci_generic", static_cast<std::uint32_t>(billions * 1'000'000'000));
        own_ += 400'000'000;
        EXPECT_EQ(line.conditions()["other_interrupts"], Value(billions * 600'000'000 - 1));
    }
}

TEST_F(Line, ThreadingIsUnknownWhereTheKernelsThreadsAreHidden) {
    EXPECT_TRUE(open_line().conditions()["threaded"].is_null());
    put(roots().procfs / "2/comm", "kthreadd\n");
    EXPECT_EQ(open_line().conditions()["threaded"], Value(false));
}

TEST_F(Line, AffinityIsPutBackUnlessSomeoneElseHasChangedIt) {
    put(affinity(), "0-3\n");
    {
        IrqLine line = open_line();
        line.serve_on(2, 80);
        EXPECT_EQ(line.conditions()["affinity"], Value("2"));
        EXPECT_TRUE(line.warnings().empty());
    }
    EXPECT_EQ(read_attribute(affinity()), "0-3");
    {
        IrqLine line = open_line();
        line.serve_on(2, 80);
        put(affinity(), "1\n");
        EXPECT_NE(line.warnings().at(0).find("irqbalance"), std::string::npos);
    }
    EXPECT_EQ(read_attribute(affinity()), "1");
}

TEST_F(Line, ARefusalIsNoWarningIfTheLineIsAlreadyThere) {
    put(roots().procfs / "irq/20/effective_affinity_list", "2\n");
    IrqLine line = open_line();
    line.serve_on(2, 80);
    EXPECT_TRUE(line.warnings().empty());
    line.serve_on(3, 80);
    EXPECT_NE(line.warnings().at(0).find("echo 3 > /proc/irq/20/smp_affinity_list"), std::string::npos);
}

TEST_F(Line, OnlyARefusedSteeringIsTriedAgain) {
    IrqLine line = open_line();
    line.serve_on(2, 80);
    put(affinity(), "0-3\n");
    line.retry_steering();
    EXPECT_EQ(read_attribute(affinity()), "2");

    put(affinity(), "1\n");
    line.retry_steering();
    EXPECT_EQ(read_attribute(affinity()), "1");
}

}  // namespace
}  // namespace bc635
