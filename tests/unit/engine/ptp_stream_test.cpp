#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>

#include "engine/ptp/pulse_stream.hpp"
#include "engine/ptp/pulse_switch.hpp"
#include "tests/unit/kernel_tree.hpp"

namespace bc635::ptp_stream_test {
namespace {

constexpr std::int64_t kEpoch = 1'800'000'000 * kSecond;
constexpr std::int64_t kIrq = 7 * kMicrosecond;
constexpr std::int64_t kWake = 20 * kMicrosecond;

/// A clock on TAI, a kernel that keeps its latest pulse, and a host on UTC. Time passes only in waits and in `pass`.
class FakePort final : public PulsePort {
public:
    FetchedPulse fetch(std::int64_t wait_ns) noexcept override {
        FetchedPulse fetched;
        if (wait_ns > 0) {
            before_wait();
            pass(std::exchange(held_before_wait_ns, 0));
            const std::uint32_t before = latest_.sequence;
            const std::int64_t end_ns = raw_ns_ + wait_ns;
            while (raw_ns_ < end_ns && latest_.sequence == before) {
                advance(end_ns);
            }
            fetched.end = latest_.sequence == before ? FetchedPulse::End::kTimeout : FetchedPulse::End::kWoken;
            pass(kWake + std::exchange(held_after_wait_ns, 0));
            step(std::exchange(step_after_wait_ns, 0));
        }
        fetched.latest = latest_.sequence == 0 || gone ? std::nullopt : std::optional(latest_);
        fetched.seen_real_ns = real_ns();
        return fetched;
    }

    std::optional<PtpReading> read_clock() noexcept override {
        pass(10 * kMicrosecond);
        const PtpReading reading{clock_ns_ + read_error_ns, real_ns() - 1000, real_ns() + 1000, raw_ns_ - 1000,
                                 raw_ns_ + 1000};
        return gone ? std::nullopt : std::optional(reading);
    }

    HostMoment host_now() noexcept override { return {raw_ns_, raw_ns_, real_ns(), 50}; }

    void pass(std::int64_t ns) {
        for (const std::int64_t end_ns = raw_ns_ + ns; raw_ns_ < end_ns;) {
            advance(end_ns);
        }
    }

    void step(std::int64_t ns) {
        clock_ns_ += ns;
        second_ns_ = ns == 0 ? second_ns_ : (clock_ns_ / kSecond + 1) * kSecond;
    }

    /// Those that have begun since the start, by the raw clock.
    std::uint64_t seconds() const { return raw_ns_ / kSecond; }

    std::function<void()> before_wait = [] {};
    double gain = 0;
    std::int64_t irq_ns = kIrq;
    std::int64_t read_error_ns = 0;
    std::int64_t host_step_ns = 0;
    std::int64_t held_before_wait_ns = 0;
    std::int64_t held_after_wait_ns = 0;
    std::int64_t step_after_wait_ns = 0;
    bool pulsing = true;
    bool gone = false;

private:
    std::int64_t real_ns() const { return kEpoch + raw_ns_ + host_step_ns; }

    /// To the next interrupt, or to the end if that is sooner.
    void advance(std::int64_t end_ns) {
        const std::int64_t until_ns = std::llround(static_cast<double>(second_ns_ + irq_ns - clock_ns_) / (1 + gain));
        const std::int64_t by_ns = std::min(end_ns - raw_ns_, std::max<std::int64_t>(until_ns, 0));
        raw_ns_ += by_ns;
        clock_ns_ += std::llround(static_cast<double>(by_ns) * (1 + gain));
        if (by_ns >= until_ns) {
            second_ns_ = ((clock_ns_ + 10) / kSecond + 1) * kSecond;
            latest_ = pulsing ? Pulse{latest_.sequence + 1, real_ns()} : latest_;
        }
    }

    std::int64_t raw_ns_ = 300 * kMillisecond;
    std::int64_t clock_ns_ = kEpoch + 37 * kSecond + raw_ns_;
    std::int64_t second_ns_ = kEpoch + 38 * kSecond;
    Pulse latest_;
};

class PulseStreamTest : public testing::Test {
protected:
    void SetUp() override {
        stream_.start(recorder_);
        serve(2);
        collect();
    }

    void serve(int rounds) {
        for (int round = 0; round < rounds; ++round) {
            stream_.serve_next(recorder_);
        }
    }

    /// Takes what has been recorded since the last call.
    void collect() {
        const Recorder::Collected collected = recorder_.collect();
        irq_ = collected.stages[0];
        user_ = collected.stages[1];
        events_.clear();
        for (const Event& event : collected.events) {
            events_[event.kind] = event.amount_ns.value_or(0);
        }
        EXPECT_EQ(irq_.count() + irq_.missed, user_.count() + user_.missed);
        accounted_ += user_.count() + user_.missed;
    }

    void expect_only_true_samples() const {
        EXPECT_NEAR(irq_.min_ns.value_or(0), kIrq, 10);
        EXPECT_NEAR(irq_.max_ns.value_or(0), kIrq, 10);
    }

    FakePort port_;
    PulseHealth health_;
    PulseStream stream_{port_, {}, health_};
    Recorder recorder_{2, kSecond};
    Series irq_;
    Series user_;
    std::map<std::string, std::int64_t> events_;
    std::uint64_t accounted_ = 0;
};

TEST_F(PulseStreamTest, EverySecondGivesBothStagesWhateverTheTimeScale) {
    serve(100);
    collect();
    EXPECT_EQ(user_.count(), 100U);
    EXPECT_EQ(accounted_, port_.seconds());
    expect_only_true_samples();
    EXPECT_EQ(user_.max_ns, kIrq + kWake);
    EXPECT_EQ(health_.uncertainty_ns, 1000);
    EXPECT_TRUE(events_.empty());
}

TEST_F(PulseStreamTest, AReadingsErrorCannotWrapAPromptPulseToASecond) {
    port_.irq_ns = 300;
    port_.read_error_ns = -900;
    serve(3);
    collect();
    EXPECT_EQ(irq_.early, 3U);
    EXPECT_EQ(irq_.max_ns, -600);
}

TEST_F(PulseStreamTest, ALateInterruptShowsAtItsLength) {
    port_.irq_ns = 700 * kMillisecond;
    serve(2);
    collect();
    EXPECT_EQ(irq_.max_ns, 700 * kMillisecond);

    // Interrupts are off, so the sampler cannot look either.
    port_.irq_ns = 2500 * kMillisecond;
    port_.pass(2800 * kMillisecond);
    serve(1);
    collect();
    EXPECT_EQ(irq_.max_ns, 2500 * kMillisecond);
    EXPECT_EQ(irq_.missed, 2U);
    EXPECT_EQ(health_.faults, 0U);
}

TEST_F(PulseStreamTest, AStalledSamplerShowsOnlyInUser) {
    port_.held_after_wait_ns = 3400 * kMillisecond;
    serve(3);
    collect();
    EXPECT_EQ(user_.max_ns, 3400 * kMillisecond + kIrq + kWake);
    EXPECT_EQ(user_.missed_histogram.count(), 3U);
    expect_only_true_samples();
    EXPECT_EQ(accounted_, port_.seconds());
}

TEST_F(PulseStreamTest, APulseJustBeforeTheWaitIsNoLatency) {
    port_.pass(kSecond - 100 * kMicrosecond);
    port_.held_before_wait_ns = 200 * kMicrosecond;
    serve(2);
    collect();
    EXPECT_EQ(user_.unarmed, 1U);
    EXPECT_EQ(user_.max_ns, kIrq + kWake);
}

TEST_F(PulseStreamTest, ADroppedPulseIsNoLatency) {
    port_.pulsing = false;
    serve(1);
    port_.pulsing = true;
    serve(3);
    collect();
    EXPECT_EQ(user_.missed, 2U);
    EXPECT_EQ(health_.lost, 1U);
    expect_only_true_samples();
    EXPECT_EQ(accounted_, port_.seconds());
}

TEST_F(PulseStreamTest, AStepIsAnEventWhereverItFalls) {
    for (const std::int64_t step_ns : {37 * kSecond, -kHour, 400 * kMillisecond, -5 * kMillisecond}) {
        for (const bool after_the_pulse : {false, true}) {
            SCOPED_TRACE(testing::Message() << step_ns << " " << after_the_pulse);
            port_.pass(100 * kMillisecond);
            port_.step(after_the_pulse ? 0 : step_ns);
            port_.step_after_wait_ns = after_the_pulse ? step_ns : 0;
            serve(5);
            collect();
            EXPECT_EQ(events_, (std::map<std::string, std::int64_t>{{"card_step", step_ns}}));
            EXPECT_EQ(user_.missed, 1U);
            expect_only_true_samples();
        }
    }
}

TEST_F(PulseStreamTest, AStepOfTheHostCostsOnePulse) {
    port_.host_step_ns = -300 * kMillisecond;
    serve(4);
    collect();
    EXPECT_EQ(user_.missed, 1U);
    expect_only_true_samples();
}

TEST_F(PulseStreamTest, AFastSlewIsMeasuredOnceItHasShownItself) {
    port_.gain = 0.0625;
    serve(10);
    collect();
    EXPECT_EQ(user_.count(), 9U);
    expect_only_true_samples();
}

TEST_F(PulseStreamTest, SecondsOfSilenceAndOfAbsenceAreMissed) {
    port_.pulsing = false;
    serve(4);
    EXPECT_EQ(health_.state, PulseState::kSilent);
    port_.gone = true;
    serve(3);
    EXPECT_EQ(health_.state, PulseState::kGone);
    port_.gone = false;
    port_.pulsing = true;
    serve(5);
    collect();
    EXPECT_EQ(events_, (std::map<std::string, std::int64_t>{
                           {"card_silent", 0}, {"card_gone", 0}, {"card_back", 0}, {"card_resumed", 0}}));
    EXPECT_EQ(user_.count(), 3U);
    expect_only_true_samples();
    EXPECT_EQ(accounted_, port_.seconds());
    EXPECT_EQ(health_.faults, 1U);
    EXPECT_EQ(health_.lost, 0U);
}

TEST_F(PulseStreamTest, LatePulsesAreNotedOnlyInARow) {
    const auto serve_late = [this](int rounds, std::int64_t late_ns) {
        port_.irq_ns = late_ns;
        serve(rounds);
        return std::pair(health_.in_late_run.load(), static_cast<int>(health_.late_runs));
    };
    EXPECT_EQ(serve_late(1, 40 * kMillisecond), std::pair(false, 0));
    EXPECT_EQ(serve_late(1, kIrq), std::pair(false, 0));
    EXPECT_EQ(serve_late(3, 40 * kMillisecond), std::pair(true, 1));
    EXPECT_EQ(serve_late(1, kIrq), std::pair(false, 1));
}

/// An i210 under ptp4l: while the switch is off, each pulse comes with a packet's time stamp.
class PulseSwitchTest : public KernelTree {
protected:
    void SetUp() override {
        KernelTree::SetUp();
        device_ = {.node = "/dev/fake", .folder = folder_, .parent = folder_, .driver = "igb", .interfaces = {"eth0"}};
        put("net/eth0/flags", "0x1003\n");
        port_.before_wait = [this] { port_.irq_ns = position() == "1" ? kIrq : packet_ns_; };
    }

    std::string position() const { return read_attribute(folder_ / "pps_enable").value_or(""); }

    /// Before, while and after the pulse is required.
    std::string positions_from(const std::string& first) {
        put("pps_enable", first);
        std::string all = first;
        {
            PulseSwitch pulse(port_);
            pulse.require(device_);
            all += position();
        }
        return all + position();
    }

    FakePort port_;
    PtpDevice device_;
    std::int64_t packet_ns_ = 400 * kMillisecond;
};

TEST_F(PulseSwitchTest, ALatePulseDoesNotPassForOneThatIsOn) {
    EXPECT_EQ(positions_from("0"), "010");
    EXPECT_EQ(positions_from("1"), "111");
    packet_ns_ = 300 * kMicrosecond;
    EXPECT_EQ(positions_from("0"), "011");
}

TEST_F(PulseSwitchTest, OneLatePulseDoesNotCostAnotherProgramItsPulse) {
    port_.before_wait = [this] { port_.irq_ns = port_.fetch(0).latest ? kIrq : 5 * kMillisecond; };
    EXPECT_EQ(positions_from("1"), "111");
}

TEST_F(PulseSwitchTest, WhoeverCannotTurnItOnRefusesLatePulsesOfIntelsDrivers) {
    device_.folder = folder_ / "none";
    EXPECT_TRUE(daemon::fails_with([&] { positions_from("0"); }, "cannot be turned on"));
    EXPECT_EQ(positions_from("1"), "111");
    device_.driver = "ptp_ocp";
    EXPECT_EQ(positions_from("0"), "000");
}

TEST_F(PulseSwitchTest, ItIsLeftAloneWhileTheInterfaceIsDown) {
    port_.pulsing = false;
    put("net/eth0/flags", "0x1002\n");
    for (const char* first : {"0", "1"}) {
        EXPECT_TRUE(daemon::fails_with([&] { positions_from(first); }, "while eth0 is down"));
        EXPECT_EQ(position(), first);
    }
    EXPECT_EQ(pulse_is_on(port_, device_), std::nullopt);
}

}  // namespace
}  // namespace bc635::ptp_stream_test
