// guest_card: the card model as a PCI device of a QEMU guest. rig/card.py starts it, with its setup in JSON.
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "tests/guest/card/control.hpp"
#include "tests/guest/card/proxy.hpp"

namespace bc635::guest {
namespace {

model::Board board_named(const std::string& name) {
    if (name == "v1") {
        return model::Board::kV1Assembly12083;
    }
    if (name == "v1-12043") {
        return model::Board::kV1Assembly12043;
    }
    if (name == "v2") {
        return model::Board::kV2;
    }
    throw bad_input("the board is v1, v1-12043 or v2, not {}", name);
}

Fd inherited(const Value& number) {
    return Fd(static_cast<int>(number.as_integer()));
}

/// False once the test has closed the socket.
bool serve_control(LineSocket& test, Control& control, Device& device) {
    const auto request = test.receive();
    if (!request) {
        return false;
    }
    Value answer;
    try {
        answer = control.answer(parse_json(*request));
    } catch (const Error& error) {
        answer.set("error", error.what());
    }
    device.drive_wire();
    test.send(to_json(answer));
    return true;
}

void play_card(const Value& setup) {
    const Fd proxy = inherited(setup["proxy"]);
    LineSocket test(inherited(setup["control"]));
    Wire wire(inherited(setup["qtest"]), static_cast<std::uint64_t>(setup["wire"].as_integer()));
    const model::Hardware hardware{.board = board_named(setup["board"].as_string()), .gps = setup["gps"].as_bool()};
    Device device({.hardware = hardware}, setup["disintx"].as_bool(), wire);
    Control control(device);

    std::array<pollfd, 2> inputs{{{proxy.get(), POLLIN, 0}, {test.fd(), POLLIN, 0}}};
    for (bool open = true; open;) {
        const auto rise_ns = device.next_rise_ns();
        const timespec timeout = to_timespec(std::max<std::int64_t>(rise_ns.value_or(0) - host_time_ns(), 0));
        if (ppoll(inputs.data(), inputs.size(), rise_ns ? &timeout : nullptr, nullptr) <= 0) {
            device.drive_wire();
        } else if (inputs[1].revents != 0) {
            open = serve_control(test, control, device);
        } else {
            open = serve_proxy(proxy.get(), device);
        }
    }
    // An unplugged card must not leave a shared line stuck.
    wire.set(false);
    wire.settle();
}

}  // namespace
}  // namespace bc635::guest

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: guest_card SETUP\n", stderr);
        return 2;
    }
    std::signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_TIMERSLACK, 1);
    try {
        bc635::guest::play_card(bc635::parse_json(argv[1]));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "guest_card: %s\n", error.what());
        return 1;
    }
}
