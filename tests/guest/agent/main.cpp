// guest_agent runs inside the guest. The other end of its serial port is rig/agent.py.
//
// A request is the line "VERB NUMBER NUMBER SIZE" and that many bytes of text.
// A reply is the line "WORD SIZE SIZE" and two texts.
#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <iostream>

#include "libbc635/base/errors.hpp"
#include "tests/guest/agent/flood.hpp"
#include "tests/guest/agent/jobs.hpp"

namespace bc635::guest {
namespace {

struct Request {
    std::string verb;
    std::int64_t first = 0;
    std::int64_t second = 0;
    std::string text;
};

/// Steps the clock by this much, and returns the time.
std::int64_t step_clock(std::int64_t step_ns) {
    const std::int64_t now_ns = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    const timespec wanted{(now_ns + step_ns) / std::nano::den, (now_ns + step_ns) % std::nano::den};
    if (step_ns != 0 && clock_settime(CLOCK_REALTIME, &wanted) != 0) {
        throw environment_error("cannot set the clock: {}", errno_text());
    }
    return now_ns + step_ns;
}

void write_file(const std::string& path, std::string_view content) {
    const Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (!file || !write_all(file.get(), content)) {
        throw environment_error("{}: {}", path, errno_text());
    }
}

Reply answer(const Request& request, Jobs& jobs) {
    const auto pid = static_cast<pid_t>(request.first);
    if (request.verb == "start") {
        return {std::to_string(jobs.start(request.text))};
    }
    if (request.verb == "wait") {
        return jobs.wait(pid, static_cast<int>(request.second));
    }
    if (request.verb == "clock") {
        return {std::to_string(step_clock(request.first))};
    }
    if (request.verb == "signal") {
        jobs.signal(pid, static_cast<int>(request.second));
    } else if (request.verb == "write") {
        const auto path_size = static_cast<std::size_t>(request.first);
        write_file(request.text.substr(0, path_size), request.text.substr(path_size));
    } else {
        throw bad_input("unknown request {}", request.verb);
    }
    return {"done"};
}

void serve(const char* port_path) {
    const Fd port = open_file(port_path, O_RDWR | O_NOCTTY);
    termios mode{};
    if (!port || tcgetattr(port.get(), &mode) != 0) {
        throw environment_error("cannot open {}: {}", port_path, errno_text());
    }
    cfmakeraw(&mode);
    cfsetspeed(&mode, B115200);
    tcsetattr(port.get(), TCSANOW, &mode);
    dup2(port.get(), STDIN_FILENO);

    Jobs jobs;
    Reply reply{"ready"};
    Request request;
    std::size_t size = 0;
    while (write_all(port.get(), fmt::format("{} {} {}\n{}{}", reply.word, reply.out.size(), reply.err.size(),
                                             reply.out, reply.err)) &&
           std::cin >> request.verb >> request.first >> request.second >> size) {
        request.text.resize(size);
        std::cin.ignore().read(request.text.data(), static_cast<std::streamsize>(size));
        try {
            reply = answer(request, jobs);
        } catch (const Error& error) {
            reply = {"error", "", error.what()};
        }
    }
}

}  // namespace
}  // namespace bc635::guest

int main(int argc, char** argv) {
    const std::string_view mode = argc == 3 ? argv[1] : "";
    try {
        if (mode == "flood") {
            bc635::guest::flood(argv[2]);
        }
        if (mode == "serve") {
            bc635::guest::serve(argv[2]);
            return 0;
        }
    } catch (const std::exception& error) {
        std::fprintf(stderr, "guest_agent: %s\n", error.what());
        return 1;
    }
    std::fputs("usage: guest_agent serve PORT | guest_agent flood INTERFACE\n", stderr);
    return 2;
}
