// All that is compiled differently for x86-64 and arm64. Any other processor gets the portable way, or does without.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "libbc635/base/time.hpp"

namespace bc635 {

/// The registers that it takes to walk a program's stack.
struct StackRegisters {
    /// In the numbering of <asm/perf_regs.h>, and so sampled in the order frame, link, stack, instruction.
    std::uint64_t perf_mask = 0;
    unsigned dwarf_frame = 0;
    unsigned dwarf_stack = 0;
    bool has_link = false;  ///< A call leaves its return address in a register, and not on the stack.
};

inline constexpr StackRegisters kX86StackRegisters{std::uint64_t{0b111} << 6, 6, 7, false};
inline constexpr StackRegisters kArm64StackRegisters{std::uint64_t{0b1111} << 29, 29, 31, true};

struct Processor {
    std::string_view clock_source;  ///< The kernel's name for the counter that `cpu_ticks` reads.
    bool counts_cycles = false;     ///< Whether that runs at the CPU's nominal rate.
    StackRegisters stack_registers;
    /// Of the clock page, whose readers must agree with its writer on what `cpu_ticks` reads.
    std::uint32_t page_version = 1;
};

inline std::uint64_t portable_ticks() noexcept {
    return now_ns(CLOCK_MONOTONIC_RAW);
}

inline std::uint64_t unordered_cpu_ticks() noexcept;
/// Not before the earlier instructions, as for the kernel's own clocks.
inline std::uint64_t cpu_ticks() noexcept;
/// Keeps an access to a device behind all earlier ones, also those to another of its BARs.
inline void before_device_access() noexcept;
/// Waits for the device's answer, so that a clock that is read next shows a later time.
inline void after_device_read() noexcept;
/// A return address may carry a signature in its upper bits.
inline std::uint64_t plain_code_address(std::uint64_t address) noexcept;

#if defined(__aarch64__)

inline constexpr Processor kProcessor{"arch_sys_counter", false, kArm64StackRegisters, 2};

/// On a CPU whose counter has an erratum, the kernel traps this and gives the right count.
inline std::uint64_t unordered_cpu_ticks() noexcept {
    std::uint64_t ticks = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

inline std::uint64_t cpu_ticks() noexcept {
    asm volatile("isb" ::: "memory");
    const std::uint64_t ticks = unordered_cpu_ticks();
    // Barriers order only memory. A load whose address waits for the count puts the count under them too.
    std::uint64_t zero = 0;
    asm volatile("eor %0, %1, %1\n ldr xzr, [sp, %0]" : "=r"(zero) : "r"(ticks) : "memory");
    return ticks;
}

inline void before_device_access() noexcept {
    asm volatile("dmb osh" ::: "memory");
}

inline void after_device_read() noexcept {
    asm volatile("dsb ld" ::: "memory");
}

inline std::uint64_t plain_code_address(std::uint64_t address) noexcept {
    // XPACLRI, which does nothing on a CPU that cannot sign.
    asm("mov x30, %0\n hint #7\n mov %0, x30" : "+r"(address) : : "x30");
    return address;
}

#elif defined(__x86_64__)

inline constexpr Processor kProcessor{"tsc", true, kX86StackRegisters};

inline std::uint64_t unordered_cpu_ticks() noexcept {
    return __builtin_ia32_rdtsc();
}

inline std::uint64_t cpu_ticks() noexcept {
    __builtin_ia32_lfence();
    return unordered_cpu_ticks();
}

// Uncached accesses stay in order, and the kernel's clocks wait for earlier loads. Only the compiler must be told.
inline void before_device_access() noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
}

inline void after_device_read() noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
}

inline std::uint64_t plain_code_address(std::uint64_t address) noexcept {
    return address;
}

#else

inline constexpr Processor kProcessor;

inline std::uint64_t unordered_cpu_ticks() noexcept {
    return portable_ticks();
}

inline std::uint64_t cpu_ticks() noexcept {
    return portable_ticks();
}

inline void before_device_access() noexcept {
    __sync_synchronize();
}

inline void after_device_read() noexcept {
    __sync_synchronize();
}

inline std::uint64_t plain_code_address(std::uint64_t address) noexcept {
    return address;
}

#endif

}  // namespace bc635
