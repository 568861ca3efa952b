#pragma once

#include <endian.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "libbc635/base/time.hpp"

namespace bc635 {

/// The sender's datagram: `bc635pkt` and these five, each in 8 bytes, most significant first. Each packet says how many
/// there will be, so that any one of them shows what is missing at both ends.
struct NumberedPacket {
    static constexpr std::string_view kMark = "bc635pkt";
    static constexpr std::int64_t kLongestStreamNs = 365 * kDay;

    using Bytes = std::array<char, 48>;

    std::int64_t stream = 0;  ///< Random, for each run of a sender.
    std::int64_t number = 0;  ///< From 0.
    std::int64_t total = 0;
    std::int64_t period_ns = 0;
    std::int64_t late_ns = 0;  ///< How long after its due time it was sent.

    /// A sender that is stopped early says how many it has sent, in a packet that is not one of them.
    bool is_farewell() const noexcept { return number == total; }

    Bytes encode() const noexcept {
        std::array<std::uint64_t, 6> words{
            0, htobe64(stream), htobe64(number), htobe64(total), htobe64(period_ns), htobe64(late_ns)};
        std::memcpy(words.data(), kMark.data(), kMark.size());
        return std::bit_cast<Bytes>(words);
    }

    /// Nothing for anybody else's datagram.
    static std::optional<NumberedPacket> decode(std::string_view payload) noexcept {
        std::array<std::uint64_t, 6> words{};
        if (payload.size() != sizeof words || !payload.starts_with(kMark)) {
            return std::nullopt;
        }
        std::memcpy(words.data(), payload.data(), sizeof words);
        const auto word = [&words](std::size_t index) { return static_cast<std::int64_t>(be64toh(words[index])); };
        const NumberedPacket packet{word(1), word(2), word(3), word(4), word(5)};
        const bool is_sound = packet.period_ns >= kMicrosecond && packet.period_ns <= kHour && packet.number >= 0 &&
                              packet.number <= packet.total && packet.total <= kLongestStreamNs / packet.period_ns &&
                              packet.late_ns >= 0 && packet.late_ns <= kLongestStreamNs;
        return is_sound ? std::optional(packet) : std::nullopt;
    }
};

}  // namespace bc635
