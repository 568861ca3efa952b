#include "engine/stacks/call_chain.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>

namespace bc635 {
namespace {

/// The registers' ABI, the registers, and the size of the stack's copy; then the copy, and how much of it is filled.
void read_user_stack(std::span<const std::uint64_t> words, const StackRegisters& sampled, CallChain& chain) {
    const std::size_t size_at = 1 + std::popcount(sampled.perf_mask);
    if (words.size() <= size_at || words[0] == PERF_SAMPLE_REGS_ABI_NONE) {
        return;
    }
    chain.user = {.frame = words[1],
                  .stack = words[size_at - 2],
                  .instruction = words[size_at - 1],
                  .link = sampled.has_link ? plain_code_address(words[2]) : 0};
    const auto copy = words.subspan(size_at + 1);
    if (const std::uint64_t room = words[size_at] / 8; words[0] == PERF_SAMPLE_REGS_ABI_64 && room < copy.size()) {
        const auto filled = copy.first(std::min(room, copy[room] / 8));
        chain.user_stack.assign(filled.begin(), filled.end());
    }
}

}  // namespace

std::uint64_t StackCopy::at(std::uint64_t place) const noexcept {
    const std::uint64_t offset = place - address;
    return offset % 8 == 0 && offset / 8 < words.size() ? words[offset / 8] : 0;
}

/// A record is the caller's frame pointer and then the return address. A function that calls none need not make one,
/// and then the latest is its caller's.
UserRegisters caller_by_frame_record(const UserRegisters& now, const StackCopy& stack) noexcept {
    const std::uint64_t recorded = plain_code_address(stack.at(now.frame + 8));
    if (now.link != 0 && now.link != recorded) {
        return {.frame = now.frame, .instruction = now.link};
    }
    return {.frame = stack.at(now.frame), .instruction = recorded};
}

std::optional<CallChain> parse_call_chain(std::span<const std::uint64_t> words, const StackRegisters& sampled) {
    constexpr std::size_t kChainAt = 3;
    if (words.size() < kChainAt || words[2] > words.size() - kChainAt) {
        return std::nullopt;
    }
    const auto ids = std::bit_cast<std::array<int, 2>>(words[0]);
    CallChain chain{static_cast<std::int64_t>(words[1]), ids[0], ids[1]};
    std::uint64_t context = 0;
    for (const std::uint64_t address : words.subspan(kChainAt, words[2])) {
        if (address >= PERF_CONTEXT_MAX) {
            context = address;
        } else if (context == PERF_CONTEXT_KERNEL) {
            chain.kernel.push_back(address);
        } else if (context == PERF_CONTEXT_USER && !chain.user) {
            // The kernel finds the rest by frame pointers. Most programs have none, and then callers are wrong.
            chain.user = {.instruction = address};
        }
    }
    read_user_stack(words.subspan(kChainAt + words[2]), sampled, chain);
    return chain;
}

}  // namespace bc635
