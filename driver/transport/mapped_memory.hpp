#pragma once

#include <endian.h>
#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>

#include "libbc635/arch/processor.hpp"

namespace bc635 {

/// Between the host's order and the bus's, for a byte or a 32-bit word.
template <typename Word>
Word little_endian(Word value) noexcept {
    return sizeof value == 4 ? le32toh(value) : value;
}

/// A device's memory, mapped. The kernel revokes such a mapping when the device is removed or stops decoding, and the
/// next access raises SIGBUS. Here that access, and every later one, reads as all ones and writes nothing.
class MappedMemory {
public:
    /// The memory starts `lead` bytes into the page at `file_offset`. Null, with errno set, on failure.
    static std::unique_ptr<MappedMemory> map(int fd, off_t file_offset, std::size_t lead, std::size_t size);

    MappedMemory(const MappedMemory&) = delete;
    MappedMemory& operator=(const MappedMemory&) = delete;
    ~MappedMemory();

    /// Words are aligned. The offset is a number or a Register; one beyond the end reads as all ones too.
    template <typename Word>
    Word read(auto offset) const noexcept {
        const volatile Word* const word = at<Word>(static_cast<std::uint32_t>(offset));
        before_device_access();
        const Word value = word != nullptr ? *word : 0;
        after_device_read();
        return word == nullptr || revoked() ? std::numeric_limits<Word>::max() : little_endian(value);
    }
    template <typename Word>
    void write(auto offset, Word value) noexcept {
        if (volatile Word* const word = at<Word>(static_cast<std::uint32_t>(offset))) {
            before_device_access();
            *word = little_endian(value);
        }
    }

    bool revoked() const noexcept { return guard_.revoked; }
    /// From now on it counts as revoked.
    void abandon() noexcept { guard_.revoked = true; }

    /// What the signal handler knows of one mapping.
    struct Guard {
        std::atomic<bool> taken;
        std::atomic<std::byte*> start;
        std::atomic<std::size_t> length;
        std::atomic<bool> revoked;
    };

private:
    MappedMemory(Guard& guard, std::byte* memory, std::size_t size) noexcept
        : guard_(guard), memory_(memory), size_(size) {}

    template <typename Word>
    volatile Word* at(std::uint32_t offset) const noexcept {
        return offset + sizeof(Word) <= size_ && !revoked() ? reinterpret_cast<Word*>(memory_ + offset) : nullptr;
    }

    Guard& guard_;
    std::byte* memory_;
    std::size_t size_;
};

}  // namespace bc635
