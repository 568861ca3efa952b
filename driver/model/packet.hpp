// The contents of one area of the dual-port RAM, read or written in order. Numbers are big-endian.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace bc635::model {

inline constexpr std::size_t kAreaSize = 0x80;

class PacketReader {
public:
    explicit PacketReader(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

    std::uint8_t u8() { return bytes_[position_++]; }
    std::uint16_t u16() { return static_cast<std::uint16_t>(number(2)); }
    std::uint32_t u32() { return number(4); }

private:
    std::span<const std::uint8_t> bytes_;
    std::size_t position_ = 0;

    std::uint32_t number(int size) {
        std::uint32_t value = 0;
        while (size-- > 0) {
            value = value << 8 | u8();
        }
        return value;
    }
};

class Packet {
public:
    Packet& u8(std::uint32_t value) {
        bytes_[size_++] = static_cast<std::uint8_t>(value);
        return *this;
    }
    Packet& u16(std::uint32_t value) { return u8(value >> 8).u8(value); }
    Packet& u32(std::uint32_t value) { return u16(value >> 16).u16(value); }
    Packet& text(std::string_view letters) {
        for (const char letter : letters) {
            u8(static_cast<std::uint8_t>(letter));
        }
        return *this;
    }

    void copy_to(std::uint8_t* area) const { std::copy_n(bytes_.begin(), size_, area); }

private:
    std::array<std::uint8_t, kAreaSize> bytes_{};
    std::size_t size_ = 0;
};

}  // namespace bc635::model
