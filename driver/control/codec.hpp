// Between a setting's text and the bytes of its command. Nothing here touches a card.
#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver/card/mailbox.hpp"

namespace bc635 {

struct Codec {
    std::string values;                             ///< What `encode` takes, for people.
    std::function<Bytes(std::string_view)> encode;  ///< Throws Error. Empty for what can only be read.
    std::function<std::string(const Bytes&)> decode;
};

/// The low `size` bytes, big-endian.
Bytes to_big_endian(std::int64_t value, int size);
/// "10 01".
std::string hex_bytes(const Bytes& bytes);
std::tm utc_calendar(std::int64_t unix_ns) noexcept;

namespace codec {

using Choices = std::vector<std::pair<std::string, std::uint8_t>>;

Codec choice(const Choices& choices);
Codec on_off();
/// Signed if `min` is negative.
Codec integer(int size, std::int64_t min, std::int64_t max);
/// A signed count of `unit_ns`, in four bytes.
Codec duration(std::int64_t unit_ns, std::int64_t most_units);
/// A code and its subtype, as in "irig-b+year".
Codec time_code(const Choices& subtypes);
Codec year();
/// Only checks the text: the bytes depend on the moment at which they are sent.
Codec time();
Codec zone_offset();
Codec heartbeat();
Codec leap_second();
Codec dds_frequency();
Codec gps_packet();
/// For an action that takes no value.
Codec nothing();

Codec ascii();
Codec number();
Codec firmware_version();
Codec gps_position();
Codec gps_health();
Codec gps_time();

}  // namespace codec
}  // namespace bc635
