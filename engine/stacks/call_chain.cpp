#include "engine/stacks/call_chain.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>

namespace bc635 {
namespace {

/// The registers' ABI, three registers, and the size of the stack's copy; then the copy, and how much of it is filled.
void read_user_stack(std::span<const std::uint64_t> words, CallChain& chain) {
    constexpr std::size_t kCopyAt = 5;
    if (words.size() < kCopyAt || words[0] == PERF_SAMPLE_REGS_ABI_NONE) {
        return;
    }
    chain.user = {words[1], words[2], words[3]};
    const auto copy = words.subspan(kCopyAt);
    if (const std::uint64_t room = words[4] / 8; words[0] == PERF_SAMPLE_REGS_ABI_64 && room < copy.size()) {
        const auto filled = copy.first(std::min(room, copy[room] / 8));
        chain.user_stack.assign(filled.begin(), filled.end());
    }
}

}  // namespace

std::optional<CallChain> parse_call_chain(std::span<const std::uint64_t> words) {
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
    read_user_stack(words.subspan(kChainAt + words[2]), chain);
    return chain;
}

}  // namespace bc635
