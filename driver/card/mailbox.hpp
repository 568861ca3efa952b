#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "driver/card/transport.hpp"

namespace bc635 {

using Bytes = std::vector<std::uint8_t>;

/// IDs of the firmware's commands, which also name what a request asks for.
namespace command_id {
inline constexpr std::uint8_t kFormat = 0x11;
inline constexpr std::uint8_t kMajorTime = 0x12;
inline constexpr std::uint8_t kYear = 0x13;
inline constexpr std::uint8_t kHeartbeat = 0x14;
inline constexpr std::uint8_t kUtcInformation = 0x18;
inline constexpr std::uint8_t kRequest = 0x19;
inline constexpr std::uint8_t kReset = 0x1A;
inline constexpr std::uint8_t kLocalOffset = 0x1D;
inline constexpr std::uint8_t kGpsFetch = 0x31;
inline constexpr std::uint8_t kLocalTimeFlags = 0x41;
inline constexpr std::uint8_t kPeriodicSource = 0x43;
inline constexpr std::uint8_t kPeriodicEnable = 0x44;
inline constexpr std::uint8_t kFirstForbidden = 0xE0;  ///< From here on, IDs are for requests only.
inline constexpr std::uint8_t kAssembly = 0xF4;
inline constexpr std::uint8_t kModel = 0xF6;
}  // namespace command_id

/// Values in the dual-port RAM are big-endian.
constexpr std::uint16_t big_endian(std::uint8_t high, std::uint8_t low) noexcept {
    return static_cast<std::uint16_t>(high << 8 | low);
}

/// Talks to the card's firmware through the dual-port RAM. Threads take turns, so the sampler may not be one;
/// but it may run meanwhile. Each wait ends within a second. Throws Error if the card is gone or does not answer.
class Mailbox {
public:
    explicit Mailbox(Transport& transport);

    /// Refuses the IDs that change factory settings, and a payload of more than 127 bytes.
    void send(std::uint8_t id, const Bytes& payload = {});
    /// The `length` bytes that follow the ID in the response.
    Bytes request(std::uint8_t id, std::size_t length);
    /// The same, but nothing if the firmware works and only leaves this request unanswered.
    std::optional<Bytes> try_request(std::uint8_t id, std::size_t length);
    /// Whether it answers one of the requests that every card should know.
    bool firmware_answers();
    /// For a setting that reads back as it is written. Sends it only if it differs, since sending can cost the card
    /// its lock, and checks that it took. Returns what it was.
    Bytes change(std::uint8_t id, const Bytes& payload);
    /// The data of one of the GPS receiver's reports; empty if it gives none.
    Bytes gps_report(std::uint8_t id);

    /// The eight bytes that should point to the areas, and whether they do.
    Bytes pointer_bytes() const;
    bool uses_pointers() const noexcept { return areas_.pointed; }

    /// The year that the card believes. It needs no handshake, so any thread may ask.
    int year() const noexcept;
    std::uint32_t year_offset() const noexcept { return areas_.year; }
    /// False if the card reads as all ones. Any thread may ask.
    bool card_present() const noexcept;
    /// Throws Error if it does.
    void require_card() const;

private:
    struct Areas {
        std::uint32_t year = 0x000;
        std::uint32_t output = 0x082;
        std::uint32_t input = 0x102;
        std::uint32_t gps = 0x002;
        bool pointed = false;
    };

    Areas find_areas() const noexcept;
    std::uint16_t read_word(std::uint32_t offset) const noexcept;
    Bytes read_bytes(std::uint32_t offset, std::size_t length) const;
    void ask_for(std::uint8_t id);
    void ask_for_another(std::uint8_t id);
    template <typename Condition>
    bool await(Condition done);

    Transport& transport_;
    Areas areas_;
    std::recursive_mutex turn_;
};

}  // namespace bc635
