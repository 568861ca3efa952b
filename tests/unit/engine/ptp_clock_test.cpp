#include <linux/ptp_clock.h>

#include "engine/clock/named_offset.hpp"
#include "engine/ptp/ptp_source.hpp"
#include "engine/ptp/ptp_tracker.hpp"
#include "tests/unit/kernel_tree.hpp"

namespace bc635::ptp_clock_test {
namespace {

using daemon::fails_with;

constexpr std::int64_t kAhead = 37 * kSecond;

ptp_clock_time stamp(std::int64_t ns) {
    return {ns / kSecond, static_cast<std::uint32_t>(ns % kSecond)};
}

/// A kernel whose driver has the offset ioctls up to the best one given. The second read of a batch is the quickest.
PtpClock fake_clock(unsigned long best, int crossing_error = 0) {
    return {"/dev/fake", [=](unsigned long request, void* argument) {
                const std::int64_t now = now_ns(CLOCK_REALTIME);
                errno = request == PTP_SYS_OFFSET_PRECISE ? crossing_error : 0;
                if (request == PTP_CLOCK_GETCAPS) {
                    static_cast<ptp_clock_caps*>(argument)->cross_timestamping = best == PTP_SYS_OFFSET_PRECISE;
                } else if (best == 0 || (request == PTP_SYS_OFFSET_EXTENDED && best == PTP_SYS_OFFSET)) {
                    errno = best == 0 ? ENODEV : EOPNOTSUPP;
                } else if (request == PTP_SYS_OFFSET_PRECISE) {
                    *static_cast<ptp_sys_offset_precise*>(argument) = {stamp(now + kAhead), stamp(now), stamp(5)};
                } else if (request == PTP_SYS_OFFSET_EXTENDED) {
                    for (int i = 0; i < 3; ++i) {
                        ptp_clock_time* three = static_cast<ptp_sys_offset_extended*>(argument)->ts[i];
                        three[0] = stamp(now - 100);
                        three[1] = stamp(now + kAhead);
                        three[2] = stamp(now + (i == 1 ? 100 : 9000));
                    }
                } else {
                    ptp_clock_time* all = static_cast<ptp_sys_offset*>(argument)->ts;
                    for (const std::int64_t ns : {std::int64_t{-9000}, kAhead - 800, std::int64_t{-700}, kAhead,
                                                  std::int64_t{700}, kAhead + 800, std::int64_t{9000}}) {
                        *all++ = stamp(now + ns);
                    }
                }
                return errno == 0 ? 0 : -1;
            }};
}

TEST(PtpClockTest, TakesTheQuickestReadOfTheBestKind) {
    for (const auto& [clock, error_ns] :
         {std::pair{fake_clock(PTP_SYS_OFFSET_PRECISE), 0},
          std::pair{fake_clock(PTP_SYS_OFFSET_PRECISE, ETIMEDOUT), 100},
          std::pair{fake_clock(PTP_SYS_OFFSET_EXTENDED), 100}, std::pair{fake_clock(PTP_SYS_OFFSET), 700}}) {
        const std::int64_t before_ns = now_ns(CLOCK_MONOTONIC_RAW);
        const PtpReading reading = clock.read().value();
        EXPECT_EQ(reading.ahead_of_real_ns(), kAhead);
        EXPECT_EQ(reading.error_ns(), error_ns);
        if (error_ns > 0) {
            EXPECT_GE(reading.raw_after_ns, before_ns);
            EXPECT_LE(reading.raw_before_ns, now_ns(CLOCK_MONOTONIC_RAW));
        }
    }
    const PtpClock removed = fake_clock(0);
    const bool read = removed.read().has_value();
    EXPECT_EQ(std::pair(read, errno + 0), std::pair(false, ENODEV));
}

class PtpScale : public testing::Test {
protected:
    static constexpr std::int64_t kEpoch = 1'800'000'000 * kSecond;

    PtpReading reading() {
        raw_ns_ += 100 * kMillisecond;
        lead_ns_ = std::min(lead_ns_ + slew_ns_, tai_ns_);
        const std::int64_t real_ns = kEpoch + raw_ns_ + host_error_ns_;
        return {kEpoch + raw_ns_ + lead_ns_, real_ns - 500, real_ns + 500, raw_ns_ - 500, raw_ns_ + 500};
    }
    PtpTracker tracker(const MeasureOptions& options = {}) {
        return {{.fastest_slew_ppb = 62'499'999}, options, reading(), [this] { return reading(); }};
    }
    /// How far its time is from UTC, a second on.
    std::int64_t error_of(PtpTracker& one) {
        for (int i = 0; i < 10; ++i) {
            const ClockModel model = one.update();
            time_ = model.at(raw_ns_ + 100 * kMillisecond);
        }
        return time_.unix_ns - (kEpoch + raw_ns_ + 100 * kMillisecond);
    }

    const std::int64_t tai_ns_ = tai_lead_s() * kSecond;
    std::int64_t raw_ns_ = kSecond;
    std::int64_t lead_ns_ = 0;
    std::int64_t slew_ns_ = 0;  ///< With each reading, until it keeps TAI.
    std::int64_t host_error_ns_ = 0;
    bc635_time time_{};
};

TEST_F(PtpScale, FollowsTheStepToTaiButNotAStepOfTheHost) {
    PtpTracker followed = tracker();
    EXPECT_EQ(error_of(followed), 0);
    lead_ns_ = tai_ns_;
    EXPECT_EQ(error_of(followed), 0);
    EXPECT_EQ(time_.step_count, 1U);
    host_error_ns_ = tai_ns_;
    EXPECT_EQ(error_of(followed), 0);
    EXPECT_TRUE(followed.scale_is_sure());
    EXPECT_EQ(followed.guessed_lead_ns(), tai_ns_);
    EXPECT_LT(time_.error_ns, 20'000U);
    EXPECT_EQ(time_.utc_error_ns, BC635_ERROR_UNKNOWN);
    EXPECT_EQ(time_.status, BC635_STATUS_UNKNOWN);
    EXPECT_STREQ(bc635_source_name(time_.source), "ptp");
}

TEST_F(PtpScale, IsInDoubtWhileTheHostIsFarOutUnlessItIsGiven) {
    lead_ns_ = tai_ns_;
    host_error_ns_ = kHour;
    PtpTracker guessing = tracker();
    PtpTracker told = tracker({.reference_offset_ns = tai_ns_, .reference_offset_given = true});
    EXPECT_EQ(error_of(told), 0);
    EXPECT_TRUE(told.scale_is_sure());
    EXPECT_EQ(error_of(guessing), tai_ns_);
    EXPECT_FALSE(guessing.scale_is_sure());

    const std::uint32_t steps = time_.step_count;
    host_error_ns_ = kSecond;
    EXPECT_EQ(error_of(guessing), 0);
    EXPECT_NE(time_.step_count, steps);
    PtpTracker as_it_is = tracker({.reference_offset_given = true});
    EXPECT_EQ(error_of(as_it_is), tai_ns_);
}

TEST_F(PtpScale, AClockThatIsSlewedBackToTaiAfterAResetIsUnsynchronisedUntilItIsThere) {
    for (const bool given : {false, true}) {
        lead_ns_ = tai_ns_;
        slew_ns_ = 0;
        PtpTracker followed = tracker({.reference_offset_ns = given ? tai_ns_ : 0, .reference_offset_given = given});
        EXPECT_EQ(error_of(followed), 0);
        lead_ns_ = 0;
        error_of(followed);
        slew_ns_ = 6250 * kMicrosecond;
        for (error_of(followed); lead_ns_ < tai_ns_; error_of(followed)) {
            ASSERT_EQ(time_.status, BC635_STATUS_UNSYNCHRONISED) << lead_ns_;
            ASSERT_EQ(followed.scale_is_sure(), given);
        }
        error_of(followed);
        EXPECT_EQ(error_of(followed), 0);
        EXPECT_EQ(time_.status, BC635_STATUS_UNKNOWN);
        EXPECT_TRUE(followed.scale_is_sure());
    }
}

TEST(PtpClockTest, TheCardsOwnClockTakesNoSecondReferenceOffset) {
    const PtpDevice card{.driver = "uio_bc635"};
    const MeasureOptions options{.reference_offset_ns = kAhead, .reference_offset_given = true};
    EXPECT_TRUE(fails_with([&] { open_ptp_source(card, options, {}); }, "taken off twice"));
    EXPECT_TRUE(fails_with([&] { open_ptp_feed(card, options); }, "taken off twice"));
}

class PtpTree : public KernelTree {
protected:
    SystemRoots roots() const { return {folder_ / "sys", folder_ / "proc", folder_ / "dev"}; }

    /// With a pulse whose number is unrelated, and a vector for each handler.
    void add_clock(int number, const std::string& driver, const std::vector<std::string>& handlers, bool pulse = true) {
        const std::string name = "ptp" + std::to_string(number);
        const Path parent = "sys/devices/0000:0" + std::to_string(number % 10) + ":00.0";
        const auto link = [&](const Path& from, const Path& to) {
            std::filesystem::create_directories(folder_ / to);
            std::filesystem::create_directory_symlink(folder_ / to, folder_ / from);
        };
        put("dev/" + name, "");
        put("sys/class/ptp/" + name + "/clock_name", "clock\n");
        put(parent / "net" / ("eth" + std::to_string(number)) / "mtu", "1500\n");
        link("sys/class/ptp/" + name + "/device", parent);
        link(parent / "driver", "sys/bus/pci/drivers/" + driver);
        link(parent / "subsystem", "sys/bus/pci");
        if (pulse) {
            put("sys/class/pps/pps" + std::to_string(20 - number) + "/name", name + "\n");
        }
        for (const std::string& handler : handlers) {
            const std::string irq = std::to_string(next_irq_++);
            put(parent / "msi_irqs" / irq, "msix\n");
            put("sys/kernel/irq/" + irq + "/actions", handler + "\n");
            put("sys/kernel/irq/" + irq + "/per_cpu_count", "1,2\n");
        }
    }

    int next_irq_ = 98;
};

TEST_F(PtpTree, OnlyKnownDriversGiveAlarmsAndTheirVectorIsFound) {
    add_clock(0, "igb", {"eth0", "eth0-TxRx-0", "eth0-TxRx-1"});
    add_clock(1, "ptp_ocp", {"ocp0.ts0", "ocp0.pps,other"});
    add_clock(2, "mlx5_core", {"mlx5_async0"});
    add_clock(3, "igb", {"eth3"}, false);
    add_clock(14, "igc", {""});
    const Value::Array all = [&] {
        Value::Array described;
        for (const PtpDevice& device : list_ptp_devices(roots())) {
            const Value one = describe_ptp_device(device, roots());
            described.emplace_back(Value::Array{one["slot"], one["alarms"], one["irq"], one["shared_with"]});
        }
        return described;
    }();
    EXPECT_EQ(to_json(all),
              to_json(parse_json(R"([["0000:00:00.0", true, 98, []], ["0000:01:00.0", true, 102, ["other"]],
        ["0000:02:00.0", false, null, null], ["0000:03:00.0", false, null, null], ["0000:04:00.0", true, null, null]])")));
    EXPECT_EQ(list_ptp_devices(roots())[0].pulse_node, folder_ / "dev/pps20");
    EXPECT_NE(list_ptp_devices(roots())[2].abilities().find("mlx5_core"), std::string::npos);
}

TEST_F(PtpTree, AClockIsChosenByLinkOrSlotOrAsTheOnlyOne) {
    const auto chosen = [&](const std::string& name) { return choose_ptp_device(name, roots()).node.filename(); };
    EXPECT_TRUE(fails_with([&] { chosen(""); }, "has no PTP clock"));
    add_clock(1, "igb", {});
    EXPECT_EQ(chosen(""), "ptp1");
    add_clock(2, "igc", {});
    std::filesystem::create_symlink("ptp2", folder_ / "dev/ptp_mine");
    put("dev/watchdog", "");
    EXPECT_EQ(chosen(folder_ / "dev/ptp_mine"), "ptp2");
    EXPECT_EQ(chosen("0000:01:00.0"), "ptp1");
    EXPECT_TRUE(fails_with([&] { chosen(""); }, "choose one with --device"));
    EXPECT_TRUE(fails_with([&] { chosen("0000:07:00.0"); }, "dev/ptp1, "));
    EXPECT_TRUE(fails_with([&] { chosen(folder_ / "dev/watchdog"); }, "is not a PTP clock"));
    EXPECT_TRUE(fails_with([&] { chosen("lo"); }, "'lo' has no PTP clock"));
}

}  // namespace
}  // namespace bc635::ptp_clock_test
