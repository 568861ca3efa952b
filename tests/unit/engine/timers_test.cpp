#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <array>
#include <random>
#include <thread>

#include "engine/timers/dispatcher.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/timers/timer_set.hpp"

namespace bc635::timers {
namespace {

constexpr std::int64_t kMs = kMillisecond;

/// An agenda on a clock that the test moves.
class AgendaTest : public testing::Test {
protected:
    struct Delivery {
        ClientId client;
        TimerId id;
        std::int64_t at_ns;

        bool operator==(const Delivery&) const = default;
    };

    /// Wakes whenever the agenda asks to, and returns how often that was.
    int run_until(std::int64_t end_ns) {
        int wakes = 0;
        for (; agenda_.next_wake_ns().value_or(end_ns + 1) <= end_ns; ++wakes) {
            agenda_.serve(now_ = *agenda_.next_wake_ns());
        }
        now_ = end_ns;
        return wakes;
    }

    std::int64_t now_ = 0;
    std::set<ClientId> full_;
    std::vector<Delivery> delivered_;
    Agenda agenda_{[this](ClientId client, std::span<const TimerId> ids) {
        for (const TimerId id : full_.contains(client) ? ids.first(0) : ids) {
            delivered_.push_back({client, id, now_});
        }
        return !full_.contains(client);
    }};
};

TEST_F(AgendaTest, WakesWhenTheFirstToleranceEndsAndServesOnlyWhatIsDue) {
    agenda_.add(1, 1, {10 * kMs, 0, 50 * kMs});
    agenda_.add(2, 1, {12 * kMs, 0, 3 * kMs});
    agenda_.add(2, 2, {15 * kMs + 1, 0, 0});
    EXPECT_EQ(run_until(kSecond), 2);
    EXPECT_EQ(delivered_, (std::vector<Delivery>{{1, 1, 15 * kMs}, {2, 1, 15 * kMs}, {2, 2, 15 * kMs + 1}}));
    EXPECT_EQ(agenda_.size(), 0U);
}

TEST_F(AgendaTest, TenThousandTimersGetEveryPeriodWithinTheirTolerance) {
    std::mt19937_64 random(635);
    std::vector<Timing> timings;
    for (TimerId id = 0; id < 10'000; ++id) {
        const auto between = [&](std::int64_t low, std::int64_t high) {
            return std::uniform_int_distribution(low, high)(random);
        };
        timings.push_back({between(0, 100 * kMs), between(80 * kMs, 200 * kMs), between(5 * kMs, 20 * kMs)});
        ASSERT_TRUE(agenda_.add(id % 3, id, timings.back()));
    }
    EXPECT_LE(run_until(200 * kMs), 200 / 5);
    for (const Delivery& delivery : delivered_) {
        Timing& timing = timings[delivery.id];
        ASSERT_GE(delivery.at_ns, timing.due_ns);
        ASSERT_LE(delivery.at_ns, timing.due_ns + timing.tolerance_ns);
        timing.due_ns += timing.period_ns;
    }
    for (const Timing& timing : timings) {
        ASSERT_GT(timing.due_ns + timing.tolerance_ns, 200 * kMs);
    }
    EXPECT_EQ(agenda_.totals().overruns, 0U);
}

TEST_F(AgendaTest, ALateWakeCountsOverrunsAndKeepsThePhase) {
    agenda_.add(1, 1, {3 * kMs, 10 * kMs, kMs});
    agenda_.serve(now_ = 43 * kMs);
    EXPECT_EQ(agenda_.totals().served, 1U);
    EXPECT_EQ(agenda_.totals().overruns, 4U);
    EXPECT_EQ(agenda_.next_wake_ns(), 54 * kMs);
}

TEST_F(AgendaTest, AStalledClientCausesNoWakesAndLosesNothing) {
    full_ = {1};
    agenda_.add(1, 1, {kMs, kMs, 0});
    agenda_.add(1, 2, {100 * kMs, 0, 0});
    agenda_.add(1, 3, {100 * kMs, 0, 0});
    agenda_.add(2, 1, {100 * kMs, 100 * kMs, 0});
    EXPECT_EQ(run_until(kSecond), 1 + 10);
    EXPECT_EQ(delivered_.size(), 10U);

    delivered_.clear();
    full_.clear();
    agenda_.cancel(1, 3);
    agenda_.resume(1, now_);
    EXPECT_EQ(delivered_, (std::vector<Delivery>{{1, 1, kSecond}, {1, 2, kSecond}}));
    EXPECT_EQ(agenda_.totals().overruns, 999U);
    EXPECT_EQ(agenda_.next_wake_ns(), kSecond + kMs);
}

TEST_F(AgendaTest, CancellingAndLeavingTouchNoOtherClient) {
    for (const ClientId client : {1, 2, 3}) {
        agenda_.add(client, 7, {kMs, 0, 0});
    }
    EXPECT_FALSE(agenda_.add(3, 7, {2 * kMs, 0, 0}));
    agenda_.cancel(1, 7);
    agenda_.remove_client(2);
    EXPECT_EQ(agenda_.size(), 1U);
    run_until(kSecond);
    EXPECT_EQ(delivered_, (std::vector<Delivery>{{3, 7, kMs}}));
}

TEST(TimerQuota, TellsAProcessesShareFromAFullService) {
    Quota quota(10, 6);
    EXPECT_EQ(quota.take(1, 6), 0);
    EXPECT_EQ(quota.take(1, 1), EDQUOT);
    EXPECT_EQ(quota.take(2, 5), EBUSY);
    quota.give_back(1, 1);
    EXPECT_EQ(quota.take(2, 5), 0);
}

std::array<Fd, 2> connected_pair() {
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    return {Fd(ends[0]), Fd(ends[1])};
}

int open_against(const Welcome& welcome) {
    auto ends = connected_pair();
    send(ends[1].get(), &welcome, sizeof welcome, 0);
    return TimerSet().open(std::move(ends[0]), 1);
}

TEST(TimerSet, RefusesAnotherVersionOrAnotherClock) {
    EXPECT_EQ(open_against({.version = kWireVersion + 1}), -EPROTO);
    EXPECT_EQ(open_against({.now_ns = now_ns(CLOCK_MONOTONIC) + kDay}), -EXDEV);
    EXPECT_EQ(open_against({.now_ns = 1}), -EXDEV);
}

/// A service on a thread, with sockets that are connected to it.
class DispatcherTest : public testing::Test {
protected:
    void start(int clients) {
        for (int i = 0; i < clients; ++i) {
            auto ends = connected_pair();
            sockets_.push_back(std::move(ends[0]));
            dispatcher_.admit(std::move(ends[1]));
        }
        thread_ = std::thread([this] { dispatcher_.run(); });
    }

    void TearDown() override {
        dispatcher_.stop();
        thread_.join();
    }

    Dispatcher dispatcher_{DispatcherLimits{}};
    std::vector<Fd> sockets_;
    std::thread thread_;
};

TEST_F(DispatcherTest, OrdersMayComeAByteAtATime) {
    start(1);
    const Hello hello{.capacity = 1};
    const Order order{.id = 635};
    for (const auto bytes : {std::as_bytes(std::span(&hello, 1)), std::as_bytes(std::span(&order, 1))}) {
        for (const std::byte byte : bytes) {
            send(sockets_[0].get(), &byte, 1, MSG_NOSIGNAL);
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
    }
    std::array<std::uint64_t, 3> welcome_and_id{};
    ASSERT_EQ(recv(sockets_[0].get(), welcome_and_id.data(), sizeof welcome_and_id, MSG_WAITALL), 24);
    EXPECT_EQ(welcome_and_id[2], 635U);
}

TEST_F(DispatcherTest, ARealtimeServiceDoesNotWaitForATimerfdThatIsHeldUp) {
    // The service can set this one, but does not watch it.
    const Fd unwatched(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    int replaced = 0;
    for (const std::string& name : list_folder("/proc/self/fd")) {
        itimerspec setting{};
        if (const int fd = std::stoi(name); fd != unwatched.get() && timerfd_gettime(fd, &setting) == 0) {
            replaced += dup2(unwatched.get(), fd) == fd ? 1 : 0;
        }
    }
    start(1);
    ASSERT_EQ(replaced, 1);
    const sched_param lowest{.sched_priority = 1};
    if (pthread_setschedparam(thread_.native_handle(), SCHED_FIFO, &lowest) != 0) {
        GTEST_SKIP() << "real-time priority is denied";
    }
    const Hello hello{.capacity = 1};
    const Order order{.id = 635, .timing = {.due_ns = now_ns(CLOCK_MONOTONIC) + 20 * kMs}};
    send(sockets_[0].get(), &hello, sizeof hello, MSG_NOSIGNAL);
    send(sockets_[0].get(), &order, sizeof order, MSG_NOSIGNAL);
    const timeval patience{.tv_sec = 30};
    setsockopt(sockets_[0].get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    std::array<std::uint64_t, 3> welcome_and_id{};
    ASSERT_EQ(recv(sockets_[0].get(), welcome_and_id.data(), sizeof welcome_and_id, MSG_WAITALL), 24);
    EXPECT_GE(now_ns(CLOCK_MONOTONIC), order.timing.due_ns);
}

TEST_F(DispatcherTest, RandomOrdersEndOnlyTheirOwnConnection) {
    constexpr int kCareless = 100;
    start(kCareless + 1);
    TimerSet careful;
    ASSERT_EQ(careful.open(std::move(sockets_[kCareless]), 1), 0);
    std::mt19937_64 random(635);
    const std::array<std::int64_t, 8> edges{0, 1, 2, -1, kMs, BC635_TIMERS_MAX_SPAN_NS, INT64_MAX, INT64_MIN};
    for (int client = 0; client < kCareless; ++client) {
        const Hello hello{.capacity = 2};
        send(sockets_[client].get(), &hello, sizeof hello, MSG_NOSIGNAL);
        for (int i = 0; i < 20; ++i) {
            const auto edge = [&] { return edges[random() % (random() % 4 == 0 ? edges.size() : 2)]; };
            const Order order{static_cast<Order::Kind>(i < 19 ? 1 + random() % 2 : 3),
                              random() % 4,
                              {edge(), edge() % 2 == 0 ? edge() : kMs, edge()}};
            send(sockets_[client].get(), &order, sizeof order, MSG_NOSIGNAL);
        }
        pollfd hang_up{.fd = sockets_[client].get()};
        ASSERT_EQ(poll(&hang_up, 1, 30'000), 1);
    }
    EXPECT_EQ(dispatcher_.figures()["dropped"], Value(kCareless));
    bc635_wakeup wakeup{};
    ASSERT_EQ(careful.add({}, nullptr), 0);
    EXPECT_EQ(careful.wait({&wakeup, 1}, 30 * kSecond), 1);
}

}  // namespace
}  // namespace bc635::timers
