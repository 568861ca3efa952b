// What the card's processor does with a command. The handshake around it is in mailbox.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "driver/model/options.hpp"
#include "driver/model/timekeeper.hpp"

namespace bc635::model {

/// Command IDs. Those that can be read back are also the IDs of requests.
enum Command : std::uint8_t {
    kTimingMode = 0x10,
    kRegisterFormat = 0x11,
    kMajorTime = 0x12,
    kYear = 0x13,
    kPeriodicOutput = 0x14,
    kInputCode = 0x15,
    kModulation = 0x16,
    kPropagationDelay = 0x17,
    kUtcInformation = 0x18,
    kRequest = 0x19,
    kSoftwareReset = 0x1A,
    kOutputCode = 0x1B,
    kGeneratorOffset = 0x1C,
    kLocalOffset = 0x1D,
    kLeapSecond = 0x1E,
    kFirmwareVersion = 0x1F,
    kClockSource = 0x20,
    kJamSync = 0x21,
    kForceJamSync = 0x22,
    kDisciplining = 0x23,
    kDac = 0x24,
    kGain = 0x25,
    kBattery = 0x26,
    kCopyToRtc = 0x27,
    kDisconnectBattery = 0x28,
    kSlew = 0x29,
    kGpsSend = 0x30,
    kGpsFetch = 0x31,
    kGpsExchange = 0x32,
    kGpsTimeScale = 0x33,
    kGpsStatic = 0x34,
    kApplyLocalOffset = 0x40,
    kDaylightSaving = 0x41,
    kYearIncrement = 0x42,
    kPinSource = 0x43,
    kPinEnable = 0x44,
    kDdsDivider = 0x45,
    kDdsDividerSource = 0x46,
    kDdsSync = 0x47,
    kDdsMultiplier = 0x48,
    kDdsPeriod = 0x49,
    kDdsTuningWord = 0x4A,
    kPartNumber = 0x4F,
    kFirstForbidden = 0xE0,
    kAssemblyNumber = 0xF4,
    kFabricationNumber = 0xF5,
    kModelName = 0xF6,
    kSerialNumber = 0xFE,
};

inline constexpr std::size_t kAreaSize = 0x80;

/// One area of the dual-port RAM, read or written in order. Numbers are big-endian.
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

struct Outcome {
    bool accepted = false;
    std::optional<Packet> reply;
    bool from_gps = false;  ///< the reply goes to the GPS area, not the output area
};

class Firmware {
public:
    Firmware(const Options& options, Settings& settings, Timekeeper& time)
        : options_(options), settings_(settings), time_(time) {}

    Outcome execute(PacketReader input);
    void restart();

private:
    const Options& options_;
    Settings& settings_;
    Timekeeper& time_;

    [[nodiscard]] bool is_v2() const { return options_.hardware.board == Board::kV2; }
    [[nodiscard]] bool knows(std::uint8_t id) const;

    // These return false, having changed nothing, for a bad ID or value.
    bool set_timing(std::uint8_t id, PacketReader& input);
    bool set_option(std::uint8_t id, PacketReader& input);
    bool set_major_time(PacketReader& input);
    bool set_time_code(bool is_input, PacketReader& input);

    [[nodiscard]] std::optional<Packet> answer(std::uint8_t id) const;
    [[nodiscard]] Packet gps_report(std::uint8_t id) const;
};

}  // namespace bc635::model
