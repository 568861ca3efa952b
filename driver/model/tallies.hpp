// What a modelled card has seen, for tests and benchmarks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace bc635::model {

/// An interrupt source. Its value is its bit number in MASK and INTSTAT.
enum class Source : std::uint8_t { kEvent, kHeartbeat, kStrobe, kPps, kGpsPacket, kEvent2, kEvent3 };

inline constexpr std::size_t kSourceCount = 7;
inline constexpr std::size_t kRegisterCount = 20;  ///< offsets 0x00 to 0x4C

struct SourceTally {
    std::uint64_t occurrences = 0;       ///< whether masked, already pending or neither
    std::uint64_t raises = 0;            ///< 0-to-1 changes of the INTSTAT bit while unmasked
    std::uint64_t acknowledgements = 0;  ///< writes to INTSTAT that cleared the bit when it was set
};

struct Tallies {
    std::uint64_t bus_reads = 0;  ///< registers and dual-port RAM together
    std::uint64_t bus_writes = 0;
    std::array<std::uint64_t, kRegisterCount> register_reads{};  ///< by offset / 4
    std::array<std::uint64_t, kRegisterCount> register_writes{};
    std::array<SourceTally, kSourceCount> sources{};
    std::array<std::uint64_t, 256> commands{};  ///< submitted, by ID; every request counts under 0x19
    std::array<std::uint64_t, 256> requests{};  ///< command 0x19, by the ID asked for
    std::uint64_t forbidden_commands = 0;       ///< IDs 0xE0 to 0xFF sent directly
    std::uint64_t rejected_commands = 0;        ///< acknowledged and ignored: unknown to this card, or a bad value

    [[nodiscard]] const SourceTally& source(Source which) const { return sources[static_cast<std::size_t>(which)]; }
};

}  // namespace bc635::model
