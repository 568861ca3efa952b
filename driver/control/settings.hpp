// The table of everything that can be read from a card or written to it. Nothing here touches a card.
#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/card/mailbox.hpp"

namespace bc635 {

/// Between a setting's text and the bytes of its command.
struct Codec {
    std::string values;                             ///< What `encode` takes, for people.
    std::function<Bytes(std::string_view)> encode;  ///< Throws Error. Empty for what can only be read.
    std::function<std::string(const Bytes&)> decode;
};

/// The low `size` bytes, big-endian.
Bytes to_big_endian(std::int64_t value, int size);
/// "10 01".
std::string hex_bytes(const Bytes& bytes);

struct CardSetting {
    enum class Kind : std::uint8_t {
        kStored,       ///< Held by the firmware, or only read from it.
        kAction,       ///< Does something each time that it is sent.
        kTime,         ///< Read from the time registers.
        kClockOutput,  ///< Held in CONTROL.
        kGpsReport,    ///< Fetched from the receiver; `id` is the report's.
    };
    enum class Needs : std::uint8_t { kAnyCard, kV1, kV2, kGps };
    enum class Disturbs : std::uint8_t { kNothing, kHeartbeat, kClock, kTimeScale };

    std::string name;
    std::string help;
    std::uint8_t id = 0;
    std::uint8_t read_length = 0;  ///< 0 if the card cannot tell.
    Codec codec;
    Disturbs disturbs = Disturbs::kNothing;
    Needs needs = Needs::kAnyCard;
    Kind kind = Kind::kStored;
    /// For a switch that reads back as a bit of another request's first byte.
    std::uint8_t read_id = 0;
    std::uint8_t read_mask = 0;

    std::uint8_t request_id() const noexcept { return read_mask != 0 ? read_id : id; }
    bool writable() const noexcept { return codec.encode != nullptr; }
    bool takes_value() const noexcept { return !codec.values.empty(); }
};

const std::vector<CardSetting>& card_settings();
/// `_` may stand for `-`. Throws Error, suggesting the nearest name.
const CardSetting& find_card_setting(std::string_view name);

/// A value that has been checked as far as is possible without a card.
struct Assignment {
    const CardSetting* setting = nullptr;
    std::string text;
    Bytes payload;
};

/// Reads "NAME=VALUE", or an action's name. Throws Error, naming the setting.
Assignment parse_assignment(std::string_view text);
/// The same for what is applied at every start, which rules out actions and fixed times.
Assignment parse_standing_assignment(std::string_view text);
/// Joins each NAME VALUE of a command line into NAME=VALUE, and checks them all. Throws Error.
std::vector<std::string> pair_assignments(const std::vector<std::string>& words);

}  // namespace bc635
