#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "libbc635/arch/processor.hpp"

namespace bc635 {

/// What it takes to find a function's caller. Those that are not known are 0.
struct UserRegisters {
    std::uint64_t frame = 0;
    std::uint64_t stack = 0;
    std::uint64_t instruction = 0;
    std::uint64_t link = 0;  ///< Only the innermost function's is known.
};

/// A copy of a thread's stack.
struct StackCopy {
    std::uint64_t address = 0;
    std::span<const std::uint64_t> words;

    /// 0 if the copy has no word there.
    std::uint64_t at(std::uint64_t place) const noexcept;
};

/// For code without unwinding tables that keeps arm64's frame records, as its vDSO does. The caller's stack pointer
/// stays unknown.
UserRegisters caller_by_frame_record(const UserRegisters& now, const StackCopy& stack) noexcept;

/// Where a guard's interrupt found its CPU. The interrupt's own frames are not in it.
struct CallChain {
    std::int64_t time_ns = 0;  ///< CLOCK_MONOTONIC
    int process = 0;
    int thread = 0;
    std::vector<std::uint64_t> kernel;      ///< Innermost first. Empty if user code was running.
    std::optional<UserRegisters> user;      ///< A kernel thread has none.
    std::vector<std::uint64_t> user_stack;  ///< A copy of the words from `user->stack` up.
};

/// Reads a guard's PERF_RECORD_SAMPLE. Nothing if it is cut short.
std::optional<CallChain> parse_call_chain(std::span<const std::uint64_t> words,
                                          const StackRegisters& sampled = kProcessor.stack_registers);

}  // namespace bc635
