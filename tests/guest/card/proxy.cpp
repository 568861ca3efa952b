#include "tests/guest/card/proxy.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace bc635::guest {
namespace {

enum class Message : std::uint32_t {
    kMemoryLayout,
    kReply,
    kConfigWrite,
    kConfigRead,
    kBarWrite,
    kBarRead,
    kInterruptFds,
    kReset,
};

struct Header {
    Message message;
    std::uint32_t padding;
    std::uint64_t body_size;
};

struct ConfigAccess {
    std::uint32_t offset;
    std::uint32_t value;
    std::uint32_t width;
};

struct BarAccess {
    std::uint64_t address;  ///< on the bus, not within the BAR
    std::uint64_t value;
    std::uint32_t width;
    std::uint8_t is_memory;
};

using Body = std::array<char, 192>;

template <typename Access>
Access parse(const Body& body) {
    Access access{};
    std::memcpy(&access, body.data(), sizeof access);
    return access;
}

/// The kernel closes any descriptors that come along. A card without DMA needs none of them.
bool receive_exactly(int socket, void* data, std::size_t size) {
    return size == 0 || recv(socket, data, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

bool reply(int socket, std::uint64_t value) {
    const struct {
        Header header;
        std::uint64_t value;
    } message{{.message = Message::kReply, .body_size = sizeof value}, value};
    return send(socket, &message, sizeof message, 0) == sizeof message;
}

std::uint64_t access_config(Device& device, bool is_write, const ConfigAccess& access) {
    if (!is_write) {
        return device.read_config(access.offset, access.width);
    }
    device.write_config(access.offset, access.width, access.value);
    return 0;
}

std::uint64_t access_bar(Device& device, bool is_write, const BarAccess& access) {
    if (access.is_memory == 0) {
        return 0;  // nothing is known of what lies behind a V2 card's ports
    }
    if (!is_write) {
        return device.read_memory(access.address, access.width);
    }
    device.write_memory(access.address, access.width, access.value);
    return 0;
}

}  // namespace

bool serve_proxy(int socket, Device& device) {
    Header header{};
    Body body{};
    if (!receive_exactly(socket, &header, sizeof header)) {
        return false;
    }
    if (header.body_size > body.size()) {
        throw environment_error("QEMU sent a message of {} bytes, which versions 7.2 to 10.0 never do",
                                header.body_size);
    }
    if (!receive_exactly(socket, body.data(), header.body_size)) {
        return false;
    }

    std::uint64_t value = 0;
    switch (header.message) {
        case Message::kMemoryLayout:
        case Message::kInterruptFds:
            return true;
        case Message::kReset:
            device.reset();
            return reply(socket, 0);
        case Message::kConfigWrite:
        case Message::kConfigRead:
            value = access_config(device, header.message == Message::kConfigWrite, parse<ConfigAccess>(body));
            break;
        case Message::kBarWrite:
        case Message::kBarRead:
            value = access_bar(device, header.message == Message::kBarWrite, parse<BarAccess>(body));
            break;
        default:
            throw environment_error("QEMU sent message {}, which versions 7.2 to 10.0 never do",
                                    static_cast<std::uint32_t>(header.message));
    }
    // Before the reply, or the guest would take again an interrupt that it has just acknowledged.
    device.drive_wire();
    return reply(socket, value);
}

}  // namespace bc635::guest
