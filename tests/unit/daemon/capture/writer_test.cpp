#include "engine/capture/writer.hpp"

#include <fstream>
#include <random>

#include "daemon/capture/capture_mark.hpp"
#include "daemon/capture/rotating_files.hpp"
#include "engine/capture/capture.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

using namespace std::string_literals;

constexpr std::int64_t kNineOClock = 1'769'850'000 * kSecond;

TEST(Pcapng, APacketBlockIsLaidOutAsTheFormatSays) {
    pcapng::Batch batch;
    batch.add({.bytes = "abcde", .wire_length = 60}, 0x0102030405060708, 0x100000001, "hi");
    EXPECT_EQ(batch.bytes(),
              "\6\0\0\0\x40\0\0\0\0\0\0\0\4\3\2\1\x08\7\6\5\5\0\0\0\x3c\0\0\0abcde\0\0\0"
              "\4\0\x08\0\1\0\0\0\1\0\0\0\1\0\2\0hi\0\0\0\0\0\0\x40\0\0\0"s);
}

TEST(Pcapng, AShortWriteSavesOnlyWholeBlocks) {
    std::mt19937 random(635);
    pcapng::Batch batch;
    for (int round = 0; round < 200; ++round) {
        const pcapng::Batch::Part before = batch.whole();
        batch.add({.bytes = std::string(random() % 90, '\4')}, 1, random() % 3, std::string(random() % 5, 'c'));
        const pcapng::Batch::Part saved = batch.within(before.bytes + random() % (batch.whole().bytes - before.bytes));
        ASSERT_EQ(std::tuple(saved.bytes, saved.packets, saved.drops_marked),
                  std::tuple(before.bytes, before.packets, before.drops_marked));
    }
}

TEST(ClockNotes, ANoteHoldsUntilItWouldBeUntrue) {
    const bc635_time time{.unix_ns = 5000, .error_ns = 800, .utc_error_ns = BC635_ERROR_UNKNOWN, .source = 1};
    ClockNotes notes;
    EXPECT_FALSE(notes.covers(time, 2000));
    EXPECT_EQ(notes.renew(time, 2000),
              "bc635 clock=card scale=UTC status=locked error_ns=900 utc_error_ns=unknown host_offset_ns=3000 steps=0 "
              "leap=0 stamps=kernel");
    const auto covers_with = [&](auto member, auto value) {
        bc635_time changed = time;
        changed.*member = value;
        return notes.covers(changed, 2000);
    };
    EXPECT_TRUE(covers_with(&bc635_time::error_ns, 900));
    EXPECT_FALSE(covers_with(&bc635_time::error_ns, 901));
    EXPECT_FALSE(covers_with(&bc635_time::status, BC635_STATUS_HOLDOVER));
    EXPECT_FALSE(covers_with(&bc635_time::step_count, 1));
    EXPECT_FALSE(notes.covers(time, 2000 + kSecond));
    EXPECT_FALSE(notes.covers(time, 2000 - kSecond));
}

TEST(Arrivals, NoTimeIsMadeUpAcrossALossOrAJump) {
    const auto arrivals = std::make_unique<Arrivals>();
    arrivals->add(1000, 0);
    arrivals->add(1300, 0);
    arrivals->add(1200, 0);
    arrivals->interrupt();
    arrivals->add(9000, 0);
    arrivals->add(kHour, 1);
    arrivals->add(kHour + 500, 1);
    const Series series = arrivals->drain();
    EXPECT_EQ(std::tuple(series.count(), series.min_ns, series.max_ns), std::tuple(2U, 300, 500));
    EXPECT_EQ(arrivals->out_of_order(), 1U);
}

TEST(Sizes, AreReadAndRefused) {
    EXPECT_EQ(parse_size("64M", 0, kGibibyte), 67'108'864U);
    EXPECT_EQ(parse_size("1000", 0, kGibibyte), 1000U);
    for (const char* text : {"", "M", "-1", "-1K", "1.5", "2G", "0", "17179869185G", "64MX"}) {
        EXPECT_TRUE(fails_with([&] { parse_size(text, 1, kGibibyte); }, "from 1 to 1G")) << text;
    }
}

TEST(CaptureSpec, ADamagedOneIsRefusedOrCanNameOnlyItsOwnFiles) {
    const std::string_view alphabet = ",=/. -019KMGs\n\xff";
    std::mt19937 random(635);
    int accepted = 0;
    for (int round = 0; round < 2000; ++round) {
        std::string text = "eth0,name=uplink,snaplen=128,rotate_size=10M,disk_cap=100M,rotate_age=60s";
        text[random() % text.size()] = alphabet[random() % alphabet.size()];
        try {
            const CaptureSpec spec = parse_capture(text);
            ++accepted;
            ASSERT_EQ(spec.name.find_first_of("/\n\xff"), std::string::npos) << text;
            ASSERT_LE(2 * spec.rotate_bytes, spec.disk_cap_bytes) << text;
        } catch (const Error& error) {
            ASSERT_EQ(error.kind(), Error::Kind::kBadInput) << text;
        }
    }
    EXPECT_GT(accepted, 100);
}

class Rotation : public InScratchFolder {
protected:
    static CaptureInstant at(std::int64_t ns) { return {{.unix_ns = kNineOClock + ns}, kNineOClock + ns, ns}; }

    CaptureWriter writer() {
        CaptureWriter made(std::make_unique<RotatingFiles>(folder_, parse_capture("eth0,rotate_age=1m")), stopping_);
        made.describe({.interface = "eth0", .type = 1}, at(0));
        return made;
    }

    std::atomic<bool> stopping_{false};
};

TEST_F(Rotation, AnOldFileIsClosedAndAnIdleInterfaceMakesNoMore) {
    CaptureWriter files = writer();
    files.add({kNineOClock, "a", 1}, at(0).card);
    files.flush(at(kMinute - 1));
    files.add({kNineOClock, "b", 1}, at(0).card);
    files.flush(at(kMinute));
    files.flush(at(kHour));
    EXPECT_EQ(files.totals().files, 1U);
    files.add({kNineOClock, "c", 1}, at(0).card);
    files.close(at(2 * kHour));
    EXPECT_EQ(list_folder(folder_),
              (std::vector{"eth0-00000001-20260131T090000Z.pcapng"s, "eth0-00000002-20260131T110000Z.pcapng"s}));
}

TEST_F(Rotation, ARestartContinuesTheNumbersWhateverTheClockSays) {
    std::ofstream(folder_ / "eth0-00000041-20990101T000000Z.pcapng") << "earlier";
    EXPECT_EQ(writer().file_name(), folder_ / "eth0-00000042-20260131T090000Z.pcapng");
}

TEST_F(Rotation, AFileThatIsDeletedInUseIsReplaced) {
    CaptureWriter files = writer();
    std::filesystem::remove(files.file_name());
    files.flush(at(1));
    files.add({kNineOClock, "survivor", 8}, at(0).card);
    files.close(at(2));
    EXPECT_NE(read_file(folder_ / "eth0-00000002-20260131T090000Z.pcapng", kMebibyte).find("survivor"),
              std::string::npos);
}

TEST_F(Rotation, AFileThatACrashCutShortIsCountedToItsLastWholePacket) {
    CaptureWriter files = writer();
    for (int packet = 0; packet < 5; ++packet) {
        files.add({kNineOClock, "abc", 3}, at(0).card);
    }
    files.close(at(1));
    const std::string whole = read_file(files.file_name(), kMebibyte);
    EXPECT_EQ(pcapng::count_packets(files.file_name()), 5U);
    std::filesystem::resize_file(files.file_name(), whole.size() - pcapng::kStatisticsBytes - 1);
    EXPECT_EQ(pcapng::count_packets(files.file_name()), 4U);

    std::mt19937 random(635);
    for (int round = 0; round < 200; ++round) {
        std::string damaged = whole.substr(0, 1 + random() % (whole.size() - pcapng::kStatisticsBytes));
        damaged[random() % damaged.size()] = static_cast<char>(random());
        std::ofstream(folder_ / "damaged") << damaged;
        ASSERT_LE(pcapng::count_packets(folder_ / "damaged"), 5U);
    }
}

TEST_F(Rotation, DropsAreNotAccountedForUntilTheFileHasThem) {
    CaptureWriter files = writer();
    files.add_drops(3);
    files.flush(at(kSecond - 1));
    EXPECT_FALSE(files.has_recorded_all());
    files.flush(at(kSecond));
    EXPECT_TRUE(files.has_recorded_all());
}

TEST_F(Rotation, AGapAfterAPowerCutCoversWhatWasNotOnTheDisk) {
    CaptureMark mark(folder_ / "mark");
    EXPECT_FALSE(mark.gap());
    mark.write(kNineOClock, false);
    EXPECT_EQ(mark.gap().value_or(CaptureGap{}).start_ns, kNineOClock);
    std::ofstream(folder_ / "mark") << kNineOClock << " running another-boot\n";
    EXPECT_EQ(mark.gap().value_or(CaptureGap{}).start_ns, kNineOClock - kMinute);
}

TEST(InterfaceDrops, OnlyRisesCount) {
    const auto table = [](int drop, int fifo) {
        return " face |bytes packets errs drop fifo frame\n    lo: 1 1 0 " + std::to_string(drop) +
               " 0 0\n  eth0: 9 9 9 " + std::to_string(drop) + " " + std::to_string(fifo) + " 9\n";
    };
    InterfaceDrops one;
    EXPECT_EQ(one.more(table(100, 10), "eth0"), 0U);
    EXPECT_EQ(one.more(table(103, 12), "eth0"), 5U);
    EXPECT_EQ(one.more(table(1, 0), "eth0"), 0U);
    EXPECT_EQ(one.more(table(2, 0), "eth0"), 1U);
    InterfaceDrops all;
    all.more(table(100, 10), "any");
    EXPECT_EQ(all.more(table(103, 12), "any"), 8U);
    InterfaceDrops huge;
    huge.more("eth0: 0 0 0 9223372036854775807 0", "eth0");
    EXPECT_EQ(huge.more("eth0: 0 0 0 9223372036854775807 1", "eth0"), 1U);
}

TEST_F(Rotation, TotalsPassThirtyTwoBits) {
    CaptureWriter files = writer();
    files.add_drops(0xFFFFFFFF);
    files.add_drops(3);
    files.close(at(1));
    EXPECT_EQ(files.totals().received(), 0x100000002U);
    EXPECT_NE(read_file(files.file_name(), kMebibyte).find("\7\0\x08\0\2\0\0\0\1\0\0\0"s), std::string::npos);
}

}  // namespace
}  // namespace bc635::daemon
