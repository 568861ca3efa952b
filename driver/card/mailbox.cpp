#include "driver/card/mailbox.hpp"

#include <algorithm>
#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::uint32_t kAreaSize = 0x80;
constexpr std::uint32_t kAreaPointers = 0x7F8;
constexpr std::int64_t kFirmwareTimeout = kSecond;
constexpr std::int64_t kFirmwarePollInterval = 200 * kMicrosecond;

void require_fit(std::uint8_t id, std::size_t length) {
    if (length >= kAreaSize) {
        throw bad_input("command {:#04x} cannot carry {} bytes; the limit is {}", id, length, kAreaSize - 1);
    }
}

}  // namespace

Mailbox::Mailbox(Transport& transport) : transport_(transport), areas_(find_areas()) {
    require_card();
}

std::uint16_t Mailbox::read_word(std::uint32_t offset) const noexcept {
    const std::uint8_t high = transport_.read_dpram(offset);
    return big_endian(high, transport_.read_dpram(offset + 1));
}

/// Some firmware may leave the pointers empty, so they count only if the areas fit and do not overlap.
Mailbox::Areas Mailbox::find_areas() const noexcept {
    const Areas pointed{read_word(kAreaPointers), read_word(kAreaPointers + 4), read_word(kAreaPointers + 6),
                        read_word(kAreaPointers + 2), true};
    std::array<std::pair<std::uint32_t, std::uint32_t>, 4> starts_and_sizes{
        {{pointed.year, 2}, {pointed.gps, kAreaSize}, {pointed.output, kAreaSize}, {pointed.input, kAreaSize}}};
    std::ranges::sort(starts_and_sizes);
    std::uint32_t end = 0;
    for (const auto& [start, size] : starts_and_sizes) {
        if (start < end) {
            return {};
        }
        end = start + size;
    }
    return end <= kAreaPointers ? pointed : Areas{};
}

int Mailbox::year() const noexcept {
    return read_word(areas_.year);
}

bool Mailbox::card_present() const noexcept {
    return transport_.read(Register::kControl) != kAllOnes;
}

void Mailbox::require_card() const {
    if (!card_present()) {
        throw environment_error("the card reads as all ones, so it is gone or disabled; check its slot with lspci");
    }
}

template <typename Condition>
bool Mailbox::await(Condition done) {
    HostClock& clock = transport_.clock();
    const std::int64_t deadline_ns = clock.raw_ns() + kFirmwareTimeout;
    while (true) {
        // The clock is read first, so that a host that stalls cannot blame the card.
        const bool late = clock.raw_ns() >= deadline_ns;
        const bool finished = done();
        require_card();
        if (finished || late) {
            return finished;
        }
        clock.sleep(kFirmwarePollInterval);
    }
}

void Mailbox::send(std::uint8_t id, const Bytes& payload) {
    if (id >= command_id::kFirstForbidden) {
        throw bad_input("command {:#04x} is refused: IDs from 0xe0 up can change factory settings", id);
    }
    require_fit(id, payload.size());
    const std::lock_guard lock(turn_);
    std::uint32_t offset = areas_.input;
    // The vendor had to slow its accesses down for fast hosts. A read after each write spaces them, and flushes it.
    const auto put = [&](std::uint8_t byte) {
        transport_.write_dpram(offset, byte);
        transport_.read_dpram(offset++);
    };
    put(id);
    std::ranges::for_each(payload, put);
    transport_.write(Register::kAck, ack_bit::kReceived);
    transport_.write(Register::kAck, ack_bit::kSubmit);
    if (!await([this] { return (transport_.read(Register::kAck) & ack_bit::kReceived) != 0; })) {
        throw environment_error(
            "the card did not acknowledge command {:#04x} within {}; if its firmware has hung, cycle the power", id,
            format_duration(kFirmwareTimeout));
    }
}

void Mailbox::ask_for(std::uint8_t id) {
    send(command_id::kRequest, {id});
    if (!await([&] { return transport_.read_dpram(areas_.output) == id; })) {
        throw environment_error("the card did not answer request {:#04x} within {}; this model may not have it", id,
                                format_duration(kFirmwareTimeout));
    }
}

void Mailbox::ask_for_another(std::uint8_t id) {
    std::vector<std::uint8_t> others{command_id::kYear, command_id::kHeartbeat, command_id::kFormat};
    std::erase(others, id);
    try {
        ask_for(others[0]);
    } catch (const Error&) {
        ask_for(others[1]);
    }
}

bool Mailbox::firmware_answers() {
    const std::lock_guard lock(turn_);
    try {
        ask_for_another(transport_.read_dpram(areas_.output));
        return true;
    } catch (const Error&) {
        return false;
    }
}

std::optional<Bytes> Mailbox::try_request(std::uint8_t id, std::size_t length) {
    try {
        return request(id, length);
    } catch (const Error&) {
        if (!firmware_answers()) {
            throw;
        }
        return std::nullopt;
    }
}

Bytes Mailbox::request(std::uint8_t id, std::size_t length) {
    require_fit(id, length);
    const std::lock_guard lock(turn_);
    // An acknowledgement means received, not answered. Only a change of the first byte shows a fresh response.
    if (transport_.read_dpram(areas_.output) == id) {
        ask_for_another(id);
    }
    ask_for(id);
    return read_bytes(areas_.output + 1, length);
}

Bytes Mailbox::read_bytes(std::uint32_t offset, std::size_t length) const {
    Bytes bytes(length);
    for (std::uint8_t& byte : bytes) {
        byte = transport_.read_dpram(offset++);
    }
    require_card();
    return bytes;
}

Bytes Mailbox::pointer_bytes() const {
    return read_bytes(kAreaPointers, 8);
}

Bytes Mailbox::gps_report(std::uint8_t id) {
    const std::lock_guard lock(turn_);
    transport_.write(Register::kAck, ack_bit::kGpsPacket);
    send(command_id::kGpsFetch, {id});
    if (!await([this] { return (transport_.read(Register::kAck) & ack_bit::kGpsPacket) != 0; })) {
        return {};
    }
    // The length counts the ID.
    const Bytes head = read_bytes(areas_.gps, 2);
    return head[0] == 0 || head[0] >= kAreaSize || head[1] != id ? Bytes{} : read_bytes(areas_.gps + 2, head[0] - 1U);
}

Bytes Mailbox::change(std::uint8_t id, const Bytes& payload) {
    const std::lock_guard lock(turn_);
    Bytes before = request(id, payload.size());
    if (before != payload) {
        send(id, payload);
        if (request(id, payload.size()) != payload) {
            throw environment_error("the card ignored command {:#04x}; this model may not take that value", id);
        }
    }
    return before;
}

}  // namespace bc635
