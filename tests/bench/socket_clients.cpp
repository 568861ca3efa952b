// usage: socket_clients SOCKET COMMAND CLIENTS SECONDS RATE
// Prints the replies a second. Each client has one request in flight; RATE caps all together, unless it is 0.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace {

using namespace bc635;

Fd connect_to(std::string_view path) {
    Fd client(socket(AF_UNIX, SOCK_STREAM, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    if (connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        throw environment_error("connect: {}", errno_text());
    }
    return client;
}

void read_reply(const Fd& client) {
    static std::array<char, 256 << 10> buffer;
    for (bool first = true;; first = false) {
        const ssize_t size = read(client.get(), buffer.data(), buffer.size());
        if (size <= 0 || (first && !std::string_view(buffer.data(), size).starts_with("{\"ok\":true"))) {
            throw environment_error("the daemon refused a request or hung up");
        }
        if (buffer[size - 1] == '\n') {
            return;
        }
    }
}

double replies_per_second(const std::vector<std::string>& arguments) {
    const std::string request = fmt::format("{{\"cmd\":\"{}\"}}\n", arguments.at(1));
    std::vector<Fd> clients(parse_integer(arguments.at(2), 1, 1000));
    const double duration_ns = parse_number(arguments.at(3), 0, 3600) * kSecond;
    const std::int64_t rate = parse_integer(arguments.at(4), 0, kSecond);
    for (Fd& client : clients) {
        client = connect_to(arguments.at(0));
    }
    const std::int64_t started_ns = now_ns(CLOCK_MONOTONIC);
    std::int64_t replies = 0;
    while (now_ns(CLOCK_MONOTONIC) - started_ns < duration_ns) {
        for (const Fd& client : clients) {
            write_all(client.get(), request);
        }
        for (const Fd& client : clients) {
            read_reply(client);
            ++replies;
        }
        const timespec next = to_timespec(rate > 0 ? started_ns + replies * kSecond / rate : 0);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, nullptr);
    }
    return static_cast<double>(replies) * kSecond / static_cast<double>(now_ns(CLOCK_MONOTONIC) - started_ns);
}

}  // namespace

int main(int argc, char** argv) {
    try {
        std::printf("%.0f\n", replies_per_second({argv + 1, argv + argc}));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "socket_clients: %s\n", error.what());
        return 1;
    }
}
