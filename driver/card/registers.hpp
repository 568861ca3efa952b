// The card's register map. docs/card-registers.md says how sure each fact is.
#pragma once

#include <cstdint>

namespace bc635 {

/// What a read gives when no card answers.
inline constexpr std::uint32_t kAllOnes = 0xFFFF'FFFF;

/// Byte offsets into the register BAR. Reading a request or an unlock has side effects, so never dump the BAR.
enum class Register : std::uint32_t {
    kTimeRequest = 0x00,
    kEventRequest = 0x04,
    kUnlock = 0x08,
    kUnlock2 = 0x0C,
    kControl = 0x10,
    kAck = 0x14,
    kMask = 0x18,
    kIntStat = 0x1C,
    kMinorStrobe = 0x20,
    kMajorStrobe = 0x24,
    kEvent2Minor = 0x28,
    kEvent2Major = 0x2C,
    kTime0 = 0x30,
    kTime1 = 0x34,
    kEvent0 = 0x38,
    kEvent1 = 0x3C,
    kUnlock3 = 0x44,
    kEvent3Minor = 0x48,
    kEvent3Major = 0x4C,
};

namespace control_bit {
inline constexpr std::uint32_t kEventLockout = 0x01;
inline constexpr std::uint32_t kCaptureHeartbeat = 0x02;
inline constexpr std::uint32_t kStrobeEnable = 0x10;
inline constexpr std::uint32_t kStrobeMinorOnly = 0x20;
inline constexpr std::uint32_t kClockOutput = 0xC0;
}  // namespace control_bit

namespace ack_bit {
inline constexpr std::uint32_t kReceived = 0x01;
inline constexpr std::uint32_t kGpsPacket = 0x04;
inline constexpr std::uint32_t kSubmit = 0x80;
}  // namespace ack_bit

/// MASK and INTSTAT share this layout.
namespace interrupt_bit {
inline constexpr std::uint32_t kHeartbeat = 0x02;
inline constexpr std::uint32_t kStrobe = 0x04;
inline constexpr std::uint32_t kPps = 0x08;
}  // namespace interrupt_bit

/// The two halves of a time, as the TIME, EVENT and strobe registers hold it.
struct TimeWords {
    std::uint32_t major = 0;  ///< Seconds and above.
    std::uint32_t minor = 0;  ///< The fraction of the second, and the status.

    bool operator==(const TimeWords&) const = default;
};

}  // namespace bc635
