// A 1 kHz loop that measures itself as live:control. It can plant a stall in the work of its middle cycle.
//     c++ -std=c++20 control_loop.cpp $(pkg-config --cflags --libs bc635) -o control_loop
//     ./control_loop [CYCLES [STALL_MS [RESULT_FILE]]]
#include <bc635/loop.hpp>

#include <cstdio>
#include <string>
#include <thread>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

static void work_for(Clock::duration length) {
    for (const auto end = Clock::now() + length; Clock::now() < end;) {
    }
}

int main(int count, char** arguments) try {
    const long cycles = count > 1 ? std::stol(arguments[1]) : 5000;
    const std::chrono::milliseconds stall(count > 2 ? std::stol(arguments[2]) : 0);

    bc635::Loop loop({.name = "control", .period = 1ms, .output = count > 3 ? arguments[3] : ""});
    auto due = Clock::now();
    for (long cycle = 0; cycle < cycles; ++cycle) {
        due += 1ms;
        std::this_thread::sleep_until(due);
        loop.woke(due);
        work_for(cycle == cycles / 2 ? stall + 50us : 50us);
        loop.done();
    }
    loop.close();
} catch (const bc635::Error& error) {
    std::fprintf(stderr, "control_loop: %s\n", error.what());
    return static_cast<int>(error.kind());
} catch (const std::exception&) {
    std::fputs("usage: control_loop [CYCLES [STALL_MS [RESULT_FILE]]]\n", stderr);
    return 2;
}
