#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace bc635 {

/// A device's memory, mapped. The kernel revokes such a mapping when the device is removed or stops decoding, and the
/// next access raises SIGBUS. Here that access, and every later one, reads as all ones and writes nothing.
class MappedMemory {
public:
    /// The memory starts `lead` bytes into the page at `file_offset`. Null, with errno set, on failure.
    static std::unique_ptr<MappedMemory> map(int fd, off_t file_offset, std::size_t lead, std::size_t size);

    MappedMemory(const MappedMemory&) = delete;
    MappedMemory& operator=(const MappedMemory&) = delete;
    ~MappedMemory();

    /// Words are little-endian and aligned. An offset beyond the end reads as all ones too.
    std::uint32_t read32(std::uint32_t offset) const noexcept;
    void write32(std::uint32_t offset, std::uint32_t value) noexcept;
    std::uint8_t read8(std::uint32_t offset) const noexcept;
    void write8(std::uint32_t offset, std::uint8_t value) noexcept;

    bool revoked() const noexcept;

    /// What the signal handler knows of one mapping.
    struct Guard;

private:
    MappedMemory(Guard& guard, std::byte* memory, std::size_t size) noexcept
        : guard_(guard), memory_(memory), size_(size) {}

    template <typename Word>
    Word load(std::uint32_t offset) const noexcept;
    template <typename Word>
    void store(std::uint32_t offset, Word value) noexcept;

    Guard& guard_;
    std::byte* memory_;
    std::size_t size_;
};

}  // namespace bc635
