#include "driver/pci/binding.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/pci/ownership.hpp"
#include "driver/sources/card_type.hpp"
#include "engine/sources/registry.hpp"
#include "tests/unit/driver/pci_tree.hpp"

namespace bc635 {
namespace {

using Discovery = PciTree;

TEST_F(Discovery, AMachineWithoutABusHasNoCardAndAutoMeasuresTheHost) {
    EXPECT_TRUE(find_cards(roots()).empty());
    EXPECT_EQ(open_source({}, roots())->info().name, "host");
    EXPECT_TRUE(fails_with([&] { open_source({.source = "vfio"}, roots()); }, "no PCI device 12e2:4013"));
    EXPECT_TRUE(fails_with([&] { open_source({.device = kSlot}, roots()); }, "no card at 0000:03:01.0"));
}

TEST_F(Discovery, FindsBothLayoutsAmongOtherDevices) {
    add_device("0000:88:00.0", kV2Resources);
    add_device("0000:00:19.0", kV1Resources, "0x8086\n");
    add_device();
    const std::vector<PciCard> cards = find_cards(roots());
    ASSERT_EQ(cards.size(), 2U);
    const auto layout = [](const PciCard& one) {
        return std::tuple(one.generation, one.registers.index, one.registers.start, one.dpram.index, one.dpram.size);
    };
    EXPECT_EQ(layout(cards[0]), std::tuple(Generation::kV1, 0, 0xFE00'1000U, 1, 4096U));
    EXPECT_EQ(layout(cards[1]), std::tuple(Generation::kV2, 2, 0xDF00'0800U, 3, 2048U));
    EXPECT_EQ(cards[0].revision, 0x12);
    EXPECT_FALSE(cards[0].simulated);

    EXPECT_EQ(choose_card(cards, "0000:88:00.0").address, "0000:88:00.0");
    EXPECT_TRUE(fails_with([&] { choose_card(cards, ""); }, "--device: 0000:03:01.0, 0000:88:00.0"));
    EXPECT_TRUE(fails_with([&] { choose_card(cards, "0000:00:19.0"); }, "no card at 0000:00:19.0"));
}

TEST_F(Discovery, AnErrorInLibpciIsThrownOnlyForACard) {
    add_device();
    put(device("0000:00:19.0") / "class", "0x020000\n");
    EXPECT_EQ(find_cards(roots()).size(), 1U);
    std::filesystem::remove(device() / "resource");
    EXPECT_TRUE(fails_with([&] { find_cards(roots()); }, "0000:03:01.0/resource"));
}

TEST_F(Discovery, KnowsTheEmulatorAndDoubtsTheFirmwaresIrq) {
    add_device();
    put_config(0x2C, std::string_view("\xF4\x1A\x00\x11", 4));
    put(device() / "irq", "10\n");
    EXPECT_TRUE(card().simulated);
    EXPECT_FALSE(card().irq_is_final);
    put(device() / "enable", "1\n");
    EXPECT_TRUE(card().irq_is_final);
}

TEST_F(Discovery, ASecondCardUnderTheSameDriverIsASharer) {
    add_device();
    attach_driver("uio_bc635");
    put_line("uio_bc635,ehci_hcd:usb1,uio_bc635");
    EXPECT_EQ(irq_sharers(card(), roots()), (std::vector<std::string>{"ehci_hcd:usb1", "uio_bc635"}));
}

TEST_F(Discovery, TheLockHasOneHolderAndEndsWithIt) {
    add_device();
    const SystemRoots real_procfs{.sysfs = roots().sysfs};
    {
        const Fd lock = lock_card(card(), real_procfs);
        EXPECT_TRUE(fails_with([&] { lock_card(card(), real_procfs); }, "is in use by"));
    }
    EXPECT_FALSE(card_owner(card(), real_procfs));
    EXPECT_TRUE(lock_card(card(), real_procfs));
}

class Obstacles : public PciTree {
protected:
    void SetUp() override {
        PciTree::SetUp();
        add_device();
    }

    testing::AssertionResult says(const PciCard& one, std::string_view source, std::string_view words) const {
        const std::optional<Obstacle> obstacle = find_obstacle(one, card_access(source), roots());
        const std::string text = obstacle ? obstacle->text() : "no obstacle";
        return testing::AssertionResult(text.find(words) != std::string::npos) << text;
    }
    testing::AssertionResult says(std::string_view source, std::string_view words) const {
        return says(card(), source, words);
    }

    void prepare_vfio() const {
        attach_driver("vfio-pci");
        add_to_group();
        put(roots().dev / "vfio/vfio", "");
        put(roots().dev / "vfio/7", "");
    }
};

TEST_F(Obstacles, TheWrongDriverComesWithTheCommandThatChangesIt) {
    EXPECT_TRUE(says("uio",
                     "no driver holds the card; hand it to uio_bc635: "
                     "modprobe uio_bc635 && bc635ctl bind uio --device 0000:03:01.0"));
    EXPECT_TRUE(says("poll", "no obstacle"));
    EXPECT_TRUE(fails_with([&] { open_source({}, roots()); }, "no driver holds the card; use --source host"));
    attach_driver("uio_bc635");
    EXPECT_TRUE(says("poll", "time latch"));
    attach_driver("windrvr6");
    EXPECT_TRUE(says("uio", "windrvr6 holds the card; hand it to uio_bc635: bc635ctl bind uio"));
    EXPECT_TRUE(says("poll", "bc635ctl bind none"));
    EXPECT_TRUE(fails_with([&] { open_source({}, roots()); }, "windrvr6 holds the card"));
}

TEST_F(Obstacles, AGroupIsBlockedByOtherDriversButNotByBridges) {
    EXPECT_TRUE(says("vfio", "no IOMMU"));
    prepare_vfio();
    for (const char* other : {"0000:02:00.0", "0000:03:02.0"}) {
        add_device(other, kV1Resources, "0x8086\n");
        add_to_group(other);
    }
    attach_driver("pcieport", "0000:02:00.0");
    EXPECT_TRUE(says("vfio", "no obstacle"));
    attach_driver("e1000", "0000:03:02.0");
    EXPECT_TRUE(says("vfio", "group 7 is not viable: other drivers hold 0000:03:02.0 (e1000);"));
}

TEST_F(Obstacles, AGroupWithoutAnIommuHasAnotherNodeAndTakesACapability) {
    prepare_vfio();
    put(device() / "iommu_group/name", "vfio-noiommu\n");
    EXPECT_TRUE(says("vfio", "vfio/noiommu-7 (No such file"));
    put(roots().dev / "vfio/noiommu-7", "");
    put(roots().procfs / "self/status", "CapEff:\t0000000000802000\n");  // The service's two.
    EXPECT_TRUE(says("vfio", "takes CAP_SYS_RAWIO"));
    put(roots().procfs / "self/status", "CapEff:\t0000000000822000\n");
    EXPECT_TRUE(says("vfio", "no obstacle"));
}

TEST_F(Obstacles, AKernelWithOnlyIommufdIsToldFromAHiddenFile) {
    prepare_vfio();
    std::filesystem::remove(roots().dev / "vfio/vfio");
    put(roots().sysfs / "class/vfio-dev/vfio0/dev", "510:0\n");
    EXPECT_TRUE(says("vfio", "only through iommufd"));
    put(roots().sysfs / "class/misc/vfio/dev", "10:196\n");
    EXPECT_TRUE(says("vfio", "this container or service may use that file"));
}

TEST_F(Obstacles, TheWayToAnIommuDependsOnTheProcessor) {
    EXPECT_TRUE(says("vfio", "no IOMMU serves the card; turn it on in the firmware, or use"));
    for (const auto& [cpu, advice] : {std::pair("x86,ven0000fam0006mod009E", "intel_iommu=on"),
                                      {"x86,ven0002fam0019mod0011", "AMD-Vi"},
                                      {"aarch64", "SMMU"}}) {
        put(roots().sysfs / "devices/system/cpu/modalias", fmt::format("cpu:type:{}:feature:,0000\n", cpu));
        EXPECT_TRUE(says("vfio", advice));
    }
}

TEST_F(Obstacles, LockdownStopsOnlyWhatGoesThroughSysfs) {
    prepare_vfio();
    put(roots().sysfs / "kernel/security/lockdown", "[none] integrity confidentiality\n");
    EXPECT_TRUE(says("poll", "no obstacle"));
    put(roots().sysfs / "kernel/security/lockdown", "none [integrity] confidentiality\n");
    EXPECT_EQ(lockdown_mode(roots()), "integrity");
    const Diagnosis found = examine_cards(roots()).front();
    EXPECT_TRUE(found.text.starts_with("integrity") && found.fix.starts_with("mokutil")) << found.text;
    EXPECT_TRUE(says("poll", "locked down"));
    EXPECT_TRUE(says("uio-generic", "locked down"));
    EXPECT_TRUE(says("vfio", "no obstacle"));
}

TEST_F(Obstacles, AnOldCardSuitsVfioOnlyAloneOnItsLine) {
    prepare_vfio();
    PciCard old = card();
    old.can_mask = false;
    EXPECT_TRUE(says(old, "vfio", "no obstacle"));
    EXPECT_TRUE(says(old, "uio-generic", "no DisINTx"));
    put_line("uhci_hcd:usb3");
    EXPECT_TRUE(says(old, "vfio", "shares IRQ 20 with uhci_hcd:usb3; use --source uio"));
}

TEST_F(Obstacles, ACardWithoutAddressesOrAnIrq) {
    put(device() / "irq", "0\n");
    EXPECT_TRUE(says("uio", "no interrupt line"));
    add_device(kSlot, "0x0000000000000000 0x0000000000000fff 0x0000000020040200\n");
    EXPECT_TRUE(says("poll", "pci=realloc"));
}

TEST_F(Obstacles, ABindThatTheKernelRefusesIsTakenBack) {
    EXPECT_TRUE(fails_with([&] { bind_card(card(), "uio", roots()); }, "uio_bc635 is not loaded"));
    load_driver("uio_bc635");  // It has no `bind` file to write to.
    put(device() / "driver_override", "pci-stub\n");
    EXPECT_TRUE(fails_with([&] { bind_card(card(), "uio", roots()); }, "it is as it was"));
    EXPECT_EQ(read_attribute(device() / "driver_override"), "pci-stub");
}

}  // namespace
}  // namespace bc635
