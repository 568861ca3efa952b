#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "driver/alarm/schedule.hpp"
#include "driver/pci/ownership.hpp"
#include "driver/sources/card_type.hpp"
#include "driver/transport/mapped_memory.hpp"
#include "tests/unit/driver/pci_tree.hpp"

namespace bc635 {
namespace {

/// Files stand in for the card's memory. Cutting one short raises SIGBUS, as the removal of a card does.
class FileCard : public PciTree {
protected:
    void SetUp() override {
        PciTree::SetUp();
        plug();
    }

    void plug() const {
        add_device(kSlot, kV2Resources);
        put(device() / "resource2", std::string(4096, '\0').replace(0x810, 4, "\x78\x56\x34\x12"));
    }

    void unplug() const {
        std::filesystem::resize_file(device() / "resource2", 0);
        std::filesystem::remove_all(device());
    }

    static constexpr std::uint32_t kControlValue = 0x1234'5678;
};

TEST_F(FileCard, ASmallBarIsFoundInsideItsPage) {
    const std::unique_ptr<Transport> transport = open_card_transport({}, roots());
    EXPECT_EQ(transport->info().name, "poll");
    EXPECT_EQ(transport->read(Register::kControl), kControlValue);
    transport->write_dpram(0x7FF, 0xAB);
    transport->write_dpram(0x800, 0xCD);
    EXPECT_EQ(read_file(device() / "resource3", 4096).substr(0x7FF, 2), std::string("\xAB\0", 2));
    EXPECT_EQ(transport->read_dpram(0x800), 0xFF);
}

TEST_F(FileCard, APollerFindsALeftoverAlarmTooEarlyToTakeItForTheNext) {
    const std::unique_ptr<Transport> transport = open_card_transport({}, roots());
    transport->write(Register::kIntStat, interrupt_bit::kPps);
    Schedule schedule(2 * kSecond, now_ns(CLOCK_MONOTONIC_RAW));
    schedule.start_after(now_ns(CLOCK_MONOTONIC_RAW));
    transport->expect(schedule.next_due_ns());
    const Arrival arrival = transport->take(interrupt_bit::kPps, schedule.next_due_ns() + kSecond);
    ASSERT_EQ(arrival.records.size(), 1U);
    EXPECT_EQ(schedule.serve_one(arrival.records[0].latch.raw_before_ns), std::nullopt);
}

TEST_F(FileCard, APollerSleepsThroughMostOfALongWait) {
    const std::unique_ptr<Transport> transport = open_card_transport({}, roots());
    const std::int64_t due_ns = now_ns(CLOCK_MONOTONIC_RAW) + kSecond;
    const std::int64_t cpu_before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    transport->expect(due_ns);
    EXPECT_EQ(transport->take(interrupt_bit::kPps, due_ns).wake, Wake::kDeadline);
    EXPECT_LT(now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns, kSecond / 3);
}

TEST_F(FileCard, MemoryThatIsOffIsTurnedOn) {
    put_config(0x04, std::string(1, '\0'));
    EXPECT_TRUE(fails_with([&] { open_card_transport({}, roots()); }, "its memory is turned off"));
    put(device() / "enable", "0\n");
    open_card_transport({}, roots());
    EXPECT_EQ(read_attribute(device() / "enable"), "1");
}

TEST_F(FileCard, ARemovedCardReadsAsGoneKeepsItsSlotAndResumes) {
    const std::unique_ptr<Transport> transport = open_card_transport({}, roots());
    transport->conditions();
    unplug();
    transport->write(Register::kControl, 1);
    EXPECT_EQ(transport->read(Register::kControl), kAllOnes);
    transport->maintain();
    transport->maintain();
    EXPECT_EQ(transport->loss(), "it was removed from the bus; now there is no card at 0000:03:01.0");
    EXPECT_EQ(transport->conditions()["slot"], Value(kSlot));
    EXPECT_TRUE(transport->take(interrupt_bit::kPps, 0).records.empty());

    add_device(kSlot, kV1Resources);
    transport->maintain();
    EXPECT_NE(transport->loss().value_or("").find("a different kind of card"), std::string::npos);
    plug();
    transport->maintain();
    EXPECT_EQ(transport->loss(), std::nullopt);
    EXPECT_EQ(transport->read(Register::kControl), kControlValue);
}

TEST_F(FileCard, ACardThatADriverTakesIsLeftAloneAndUnlocked) {
    const std::unique_ptr<Transport> transport = open_card_transport({}, roots());
    EXPECT_TRUE(fails_with([&] { open_card_transport({}, roots()); }, "in use"));
    attach_driver("uio_bc635");
    transport->maintain();
    EXPECT_EQ(transport->warnings(), std::vector<std::string>{"the card was lost: it was handed to uio_bc635"});
    EXPECT_EQ(transport->read(Register::kControl), kAllOnes);
    EXPECT_TRUE(lock_card(card(), roots()));
}

TEST_F(FileCard, ASamplerSeesTheCardOrNothingWhileItComesAndGoes) {
    const std::unique_ptr<Transport> transport = open_card_transport({}, roots());
    std::atomic<bool> stopping = false;
    std::atomic<std::uint32_t> seen = 0;
    std::thread sampler([&] {
        transport->enter_sampler();
        while (!stopping) {
            transport->take(interrupt_bit::kPps, now_ns(CLOCK_MONOTONIC_RAW) + 50 * kMicrosecond);
            const std::uint32_t control = transport->read(Register::kControl);
            EXPECT_TRUE(control == kControlValue || control == kAllOnes) << control;
            seen = control;
        }
        transport->leave_sampler();
    });
    const auto maintain_until_seen = [&](std::uint32_t value) {
        const std::int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + kMinute;
        do {
            transport->maintain();
        } while (seen != value && now_ns(CLOCK_MONOTONIC) < deadline_ns);
        return seen == value;
    };
    for (int round = 0; round < 20 && !HasFailure(); ++round) {
        attach_driver("pci-stub");
        EXPECT_TRUE(maintain_until_seen(kAllOnes));
        std::filesystem::remove(device() / "driver");
        EXPECT_TRUE(maintain_until_seen(kControlValue));
    }
    stopping = true;
    sampler.join();
}

TEST_F(FileCard, ABusErrorElsewhereStillEndsTheProcess) {
    const Fd file = open_file(device() / "resource0", O_RDWR);
    const std::unique_ptr<MappedMemory> guarded = MappedMemory::map(file.get(), 0, 0, 4096);
    const auto touch_beyond_the_end = [&] {
        const std::size_t page = getpagesize();
        return static_cast<volatile char*>(mmap(nullptr, 2 * page, PROT_READ, MAP_SHARED, file.get(), 0))[page];
    };
    EXPECT_DEATH(touch_beyond_the_end(), "");
}

}  // namespace
}  // namespace bc635
