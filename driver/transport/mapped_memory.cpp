#include "driver/transport/mapped_memory.hpp"

#include <endian.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <limits>
#include <mutex>

namespace bc635 {

struct MappedMemory::Guard {
    std::atomic<bool> taken;
    std::atomic<std::byte*> start;
    std::atomic<std::size_t> length;
    std::atomic<bool> revoked;
};

namespace {

/// A card takes up to three.
std::array<MappedMemory::Guard, 64> guards;
struct sigaction earlier_bus_action;

/// Puts plain memory in the place of a revoked mapping, so that the access can finish.
void on_bus_error(int number, siginfo_t* signal, void* /*context*/) {
    const int saved_errno = errno;
    const auto* address = static_cast<std::byte*>(signal->si_addr);
    for (MappedMemory::Guard& guard : guards) {
        std::byte* start = guard.start;
        if (signal->si_code > 0 && start != nullptr && address >= start && address < start + guard.length) {
            guard.revoked = true;
            if (mmap(start, guard.length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
                MAP_FAILED) {
                errno = saved_errno;
                return;
            }
        }
    }
    // Any other fault happens again on return, and meets the earlier handler. A signal that was sent does not.
    sigaction(number, &earlier_bus_action, nullptr);
    if (signal->si_code <= 0) {
        raise(number);
    }
    errno = saved_errno;
}

MappedMemory::Guard* claim_guard() {
    static std::once_flag installed;
    std::call_once(installed, [] {
        struct sigaction action {};
        action.sa_sigaction = on_bus_error;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGBUS, &action, &earlier_bus_action);
    });
    for (MappedMemory::Guard& guard : guards) {
        if (!guard.taken.exchange(true)) {
            return &guard;
        }
    }
    errno = ENOMEM;
    return nullptr;
}

}  // namespace

std::unique_ptr<MappedMemory> MappedMemory::map(int fd, off_t file_offset, std::size_t lead, std::size_t size) {
    Guard* guard = claim_guard();
    if (guard == nullptr) {
        return nullptr;
    }
    void* pages = mmap(nullptr, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, file_offset);
    if (pages == MAP_FAILED) {
        guard->taken = false;
        return nullptr;
    }
    guard->revoked = false;
    guard->length = lead + size;
    guard->start = static_cast<std::byte*>(pages);
    return std::unique_ptr<MappedMemory>(new MappedMemory(*guard, guard->start + lead, size));
}

MappedMemory::~MappedMemory() {
    munmap(guard_.start.exchange(nullptr), guard_.length);
    guard_.taken = false;
}

bool MappedMemory::revoked() const noexcept {
    return guard_.revoked;
}

template <typename Word>
Word MappedMemory::load(std::uint32_t offset) const noexcept {
    constexpr Word kNothing = std::numeric_limits<Word>::max();
    if (offset + sizeof(Word) > size_) {
        return kNothing;
    }
    const Word value = *reinterpret_cast<const volatile Word*>(memory_ + offset);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return revoked() ? kNothing : value;
}

template <typename Word>
void MappedMemory::store(std::uint32_t offset, Word value) noexcept {
    if (offset + sizeof(Word) <= size_) {
        *reinterpret_cast<volatile Word*>(memory_ + offset) = value;
    }
}

std::uint32_t MappedMemory::read32(std::uint32_t offset) const noexcept {
    return le32toh(load<std::uint32_t>(offset));
}

void MappedMemory::write32(std::uint32_t offset, std::uint32_t value) noexcept {
    store<std::uint32_t>(offset, htole32(value));
}

std::uint8_t MappedMemory::read8(std::uint32_t offset) const noexcept {
    return load<std::uint8_t>(offset);
}

void MappedMemory::write8(std::uint32_t offset, std::uint8_t value) noexcept {
    store(offset, value);
}

}  // namespace bc635
