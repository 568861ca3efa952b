#pragma once

#include <cstdint>
#include <memory>
#include <tuple>

#include <unistd.h>

#include "driver/transport/mapped_memory.hpp"

namespace bc635 {

/// One BAR. VFIO does not map a small one that shares its page, and then each access is a system call.
/// What cannot be read reads as all ones.
class VfioRegion {
public:
    /// The device must outlive the region.
    VfioRegion(int device, off_t start, std::unique_ptr<MappedMemory> memory) noexcept
        : fd_(device), start_(start), memory_(std::move(memory)) {}

    bool mapped() const noexcept { return memory_ != nullptr; }
    bool revoked() const noexcept { return mapped() && memory_->revoked(); }
    /// In the device's file.
    off_t position_of(auto offset) const noexcept { return start_ + static_cast<off_t>(offset); }

    template <typename Word>
    Word read(auto offset) const noexcept {
        if (mapped()) {
            return memory_->read<Word>(offset);
        }
        Word value = 0;
        const bool whole = pread(fd_, &value, sizeof value, position_of(offset)) == sizeof value;
        return whole ? little_endian(value) : std::numeric_limits<Word>::max();
    }
    /// A write that fails is lost, as one to a card that is gone would be.
    void write(auto offset, auto value) noexcept {
        if (mapped()) {
            memory_->write(offset, value);
        } else {
            value = little_endian(value);
            std::ignore = pwrite(fd_, &value, sizeof value, position_of(offset));
        }
    }

private:
    int fd_;
    off_t start_;
    std::unique_ptr<MappedMemory> memory_;
};

}  // namespace bc635
