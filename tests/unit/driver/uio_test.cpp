#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <bc635/error.hpp>

#include <memory>

#include "driver/pci/transports.hpp"
#include "driver/uio/record_ring.hpp"

namespace bc635 {
namespace {

class UioRing : public testing::Test {
protected:
    void start_at(std::uint32_t count) {
        shared_->claimed = shared_->head = shared_->tail = count;
        ring_ = std::make_unique<RecordRing>(*shared_);
    }
    void SetUp() override { start_at(0); }

    void append(std::uint32_t second, std::uint32_t flags = 0, std::uint32_t sources = interrupt_bit::kPps) {
        shared_->ring[shared_->head % BC635_RING_RECORDS] = {{10, 20, 7, second}, sources, flags};
        shared_->claimed = ++shared_->head;
    }
    std::span<const AlarmRecord> drain() { return ring_->drain(interrupt_bit::kPps); }

    std::unique_ptr<bc635_shared> shared_ = std::make_unique<bc635_shared>();
    std::unique_ptr<RecordRing> ring_;
};

TEST_F(UioRing, GivesAFullRingInOrderAcrossTheWrapOfItsCounts) {
    start_at(UINT32_MAX - 5);
    for (std::uint32_t second = 0; second < BC635_RING_RECORDS; ++second) {
        append(second);
    }
    const auto records = drain();
    ASSERT_EQ(records.size(), BC635_RING_RECORDS);
    for (std::uint32_t second = 0; second < BC635_RING_RECORDS; ++second) {
        ASSERT_EQ(records[second].latch.words, (TimeWords{second, 7}));
    }
    EXPECT_EQ(records[0].latch.raw_before_ns, 10);
    EXPECT_EQ(records[0].latch.raw_after_ns, 20);
    EXPECT_EQ(shared_->tail, shared_->head);
    EXPECT_TRUE(drain().empty());
}

TEST_F(UioRing, CarriesAnOverrunPastAnotherSourcesRecord) {
    append(1, BC635_AFTER_OVERRUN, interrupt_bit::kStrobe);
    EXPECT_TRUE(drain().empty());
    append(2);
    append(3);
    const auto records = drain();
    ASSERT_EQ(records.size(), 2U);
    EXPECT_TRUE(records[0].follows_overrun);
    EXPECT_FALSE(records[1].follows_overrun);
}

TEST_F(UioRing, CountsOnlyTheDrainedAlarmsThatWaitedForThePtpClock) {
    append(1, BC635_AFTER_PTP_READ);
    ring_->clear();
    append(2, BC635_AFTER_PTP_READ);
    append(3);
    EXPECT_EQ(drain().size(), 2U);
    EXPECT_EQ(ring_->ptp_waits(), 1U);
}

TEST_F(UioRing, ExpectsARecordThatIsNotYetComplete) {
    EXPECT_FALSE(ring_->expects_record());
    ++shared_->claimed;
    EXPECT_TRUE(drain().empty());
    EXPECT_TRUE(ring_->expects_record());
}

std::string uio_refusal(const Path& device) {
    try {
        open_uio_transport({.uio = device.filename()}, {.dev = device.parent_path()});
    } catch (const Error& error) {
        return error.what();
    }
    return "it opened";
}

TEST(UioTransport, TellsOfThePtpClocksPulseAndOfAStuckEventInput) {
    const Path device = Path(testing::TempDir()) / ("bc635-uio-ptp" + std::to_string(getpid()));
    const auto shared = std::make_unique<bc635_shared>();
    shared->layout_version = BC635_LAYOUT_VERSION;
    shared->generation = 2;
    shared->dpram_size = 0x800;
    shared->ptp_sources = 0x09;
    shared->stuck = 0x01;
    ASSERT_EQ(write(open_file(device, O_WRONLY | O_CREAT).get(), shared.get(), sizeof *shared),
              ssize_t{sizeof *shared});
    const auto transport = open_uio_transport({.uio = device.filename()}, {.dev = device.parent_path()});
    std::filesystem::remove(device);
    EXPECT_EQ(transport->conditions()["ptp_pulse"], true);
    EXPECT_EQ(transport->conditions()["ptp_events"], true);
    ASSERT_EQ(transport->warnings().size(), 1U);
    EXPECT_NE(transport->warnings()[0].find("check the signal on that input"), std::string::npos);
}

TEST(UioTransport, NamesAMissingDeviceAndAnotherLayout) {
    const Path device = Path(testing::TempDir()) / ("bc635-uio" + std::to_string(getpid()));
    EXPECT_NE(uio_refusal(device).find("cannot open " + device.string()), std::string::npos);

    const std::uint32_t version = 99;
    ASSERT_EQ(write(open_file(device, O_WRONLY | O_CREAT).get(), &version, sizeof version), 4);
    EXPECT_NE(uio_refusal(device).find("has layout 99"), std::string::npos);
    unlink(device.c_str());
}

}  // namespace
}  // namespace bc635
