#include "driver/transport/mapped_memory.hpp"

#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace bc635 {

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

}  // namespace bc635
