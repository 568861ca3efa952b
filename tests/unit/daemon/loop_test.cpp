#include <atomic>
#include <thread>

#include "daemon/loop/worker.hpp"
#include "libbc635/base/errors.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

TEST(Timer, OneThatIsCancelledOrDestroyedWhileAlreadyDueDoesNotRun) {
    EventLoop loop;
    Timer first(loop);
    Timer cancelled(loop);
    auto destroyed = std::make_unique<Timer>(loop);
    Timer last(loop);
    std::string ran;
    first.after(0, [&] {
        ran += "first ";
        cancelled.cancel();
        destroyed.reset();
        last.after(0, [&] { loop.stop(); });
    });
    cancelled.after(1, [&] { ran += "cancelled "; });
    destroyed->after(1, [&] { ran += "destroyed "; });
    loop.run();
    EXPECT_EQ(ran, "first ");
}

TEST(Worker, TheLoopTurnsWhileWorkBlocks) {
    EventLoop loop;
    Worker worker(loop);
    std::atomic<int> turns = 0;
    Timer timer(loop);
    timer.every(kMillisecond, [&] { ++turns; });
    int turns_at_finish = 0;
    worker.submit({.work =
                       [&] {
                           while (turns < 3) {
                               std::this_thread::yield();
                           }
                       },
                   .finish =
                       [&](const std::exception_ptr&) {
                           turns_at_finish = turns;
                           loop.stop();
                       }});
    loop.run();
    EXPECT_GE(turns_at_finish, 3);
}

TEST(Worker, ATaskIsPreparedOnlyWhenTheOneBeforeHasFinishedAndHearsOfErrors) {
    EventLoop loop;
    Worker worker(loop);
    std::string steps;
    const auto note = [&](char step) { return [&steps, step] { steps += step; }; };
    const auto fail = [] { throw bad_input("no"); };
    const auto finish = [&](const std::exception_ptr& error) { steps += error ? "! " : ". "; };
    worker.submit({note('a'), note('A'), finish});
    worker.submit({note('b'), fail, finish});
    worker.submit({fail, note('C'), finish});
    worker.drain();
    EXPECT_EQ(steps, "aA. b! ! ");
}

}  // namespace
}  // namespace bc635::daemon
