#include "libbc635/result/culprits.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>
#include <tuple>

#include "libbc635/arch/kernel_frames.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

using Frames = std::vector<std::string>;
using FrameRun = std::span<const std::string>;

/// The length of the first of these that the frame starts with, or 0.
std::size_t prefix_among(const std::string& frame, std::span<const std::string_view> prefixes) {
    const auto found = std::ranges::find_if(prefixes, [&](std::string_view one) { return frame.starts_with(one); });
    return found == prefixes.end() ? 0 : found->size();
}

/// Takes one piece off the front: a number, or its mask `N`; a word, with any digits in it; or any other byte.
std::string_view take_owner_piece(std::string_view& text) {
    const auto continues = [&](std::size_t at) {
        if (is_digit(text[0])) {
            return is_digit(text[at]) || (text[at] == ',' && at + 1 < text.size() && is_digit(text[at + 1]));
        }
        return text[0] != 'N' && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    std::size_t length = 0;
    while (length < text.size() && continues(length)) {
        ++length;
    }
    const std::string_view piece = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(piece.size());
    return piece;
}

/// With `N` for the numbers that differ. Nothing if anything else does.
std::optional<std::string> common_owner(std::string_view one, std::string_view other) {
    const auto is_number = [](std::string_view piece) { return piece == "N" || is_digit(piece.front()); };
    std::string common;
    while (!one.empty() && !other.empty()) {
        const std::string_view piece = take_owner_piece(one);
        const std::string_view other_piece = take_owner_piece(other);
        if (piece != other_piece && !(is_number(piece) && is_number(other_piece))) {
            return std::nullopt;
        }
        common += piece == other_piece ? piece : "N";
    }
    return one.empty() && other.empty() ? std::optional(common) : std::nullopt;
}

std::string call_in(const Frames& stack) {
    constexpr auto kBodies = std::to_array<std::string_view>({"ksys_", "do_sys_", "__sys_", "__se_sys_"});
    constexpr auto kAroundCalls = std::to_array<std::string_view>(
        {"syscall_", "exit_to_user", "arch_exit_to_user", "arch_do_signal", "asm_", "schedule", "[kernel]"});
    bool is_called = false;
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
        if (const std::size_t wrapper = prefix_among(*frame, kCallWrappers); wrapper > 0) {
            return frame->substr(wrapper) + "()";
        }
        if (is_page_fault_entry(*frame)) {
            return "page fault";
        }
        if (dispatches_calls(*frame)) {
            is_called = true;
            continue;
        }
        // A wrapper that ends by jumping to the call's body leaves no frame.
        if (is_called && prefix_among(*frame, kAroundCalls) == 0) {
            return frame->substr(prefix_among(*frame, kBodies)) + "()";
        }
        is_called = false;
    }
    return "";
}

bool has_run(const Frames& stack, FrameRun run) {
    return std::search(stack.begin(), stack.end(), run.begin(), run.end()) != stack.end();
}

/// One frame of the kernel's tells more about a delay than all of the program's.
std::size_t worth_of_frames(std::size_t begin, std::size_t end, std::size_t depth) {
    return end - begin + Cause::kMostFrames * (std::min(end, depth) - std::min(begin, depth));
}

struct CommonRun {
    FrameRun frames;
    std::size_t worth = 0;
};

/// The run of the stack's frames that is worth most, of those that are common.
CommonRun best_run(const Frames& stack, const std::function<bool(FrameRun)>& is_common) {
    const std::size_t depth = kernel_depth(stack);
    CommonRun best;
    for (std::size_t begin = 0, end = 0; end < stack.size(); ++begin) {
        end = std::max(begin, end);
        while (end < stack.size() && is_common(FrameRun(stack).subspan(begin, end + 1 - begin))) {
            ++end;
        }
        if (const std::size_t worth = worth_of_frames(begin, end, depth); worth > best.worth) {
            best = {FrameRun(stack).subspan(begin, end - begin), worth};
        }
    }
    return best;
}

void count_stack(std::vector<StackShare>& shares, const StackShare& more) {
    const auto same = std::ranges::find(shares, more.stack, &StackShare::stack);
    if (same == shares.end()) {
        shares.push_back(more);
    } else {
        same->spikes += more.spikes;
        same->total_ns = std::min(same->total_ns + more.total_ns, kLargestValueNs);
    }
}

/// Replaces two by what they share: those whose spikes lose the least part of their stacks by it.
void join_nearest_stacks(std::vector<StackShare>& shares) {
    std::vector<double> worths;
    worths.reserve(shares.size());
    for (const StackShare& share : shares) {
        worths.push_back(static_cast<double>(worth_of_frames(0, share.stack.size(), kernel_depth(share.stack))));
    }
    double least_loss = std::numeric_limits<double>::max();
    std::pair<std::size_t, std::size_t> nearest;
    Frames joined;
    for (std::size_t second = 1; second < shares.size(); ++second) {
        for (std::size_t first = 0; first < second; ++first) {
            const CommonRun shared =
                best_run(shares[first].stack, [&](FrameRun run) { return has_run(shares[second].stack, run); });
            const auto loss = [&](std::size_t index) {
                return static_cast<double>(shares[index].spikes) *
                       std::max(worths[index] - static_cast<double>(shared.worth), 0.0) / (worths[index] + 1);
            };
            if (loss(first) + loss(second) < least_loss) {
                least_loss = loss(first) + loss(second);
                nearest = {first, second};
                joined.assign(shared.frames.begin(), shared.frames.end());
            }
        }
    }
    shares[nearest.first].stack = shares[nearest.second].stack = joined;
    for (const StackShare& share : std::exchange(shares, {})) {
        count_stack(shares, share);
    }
}

void rank_stacks(std::vector<StackShare>& shares) {
    std::ranges::stable_sort(shares, std::greater{}, &StackShare::spikes);
}

}  // namespace

void cut_text(std::string& text, std::size_t most_bytes) {
    if (text.size() > most_bytes) {
        std::size_t kept = most_bytes - 3;
        while (kept > 0 && (static_cast<unsigned char>(text[kept]) & 0xc0) == 0x80) {
            --kept;  // Not within a character.
        }
        text = text.substr(0, kept) + "...";
    }
}

void cut_stack(Frames& stack) {
    stack.resize(std::min(stack.size(), Cause::kMostFrames));
    for (std::string& frame : stack) {
        cut_text(frame, Cause::kLongestFrame);
    }
}

void cut_details(Spike& spike) {
    std::size_t stacks = 0;
    for (Cause& cause : spike.causes) {
        if (!cause.stack.empty() && ++stacks > Spike::kMostStacks) {
            cause.stack = {};
        }
        cut_stack(cause.stack);
        cut_text(cause.owner, Cause::kLongestOwner);
    }
}

std::size_t kernel_depth(const Frames& stack) {
    return stack.rend() - std::find_if(stack.rbegin(), stack.rend(), [](const std::string& frame) {
               return is_kernel_entry(frame) || frame == "[kernel]" || prefix_among(frame, kCallWrappers) > 0;
           });
}

Culprit culprit_of(const Spike& spike) {
    const Cause cause = spike.causes.empty() ? Cause{kUntracedKind, kUntracedName} : spike.causes.front();
    // Any worker of the pool may be given the same work.
    const bool is_worker = cause.name.starts_with("kworker/") && !cause.owner.empty();
    Culprit culprit{.kind = cause.kind,
                    .name = is_worker ? "kworker" : cause.name,
                    .spikes = 1,
                    .total_ns = cause.duration_ns,
                    .worst_ns = spike.latency_ns,
                    .policy = cause.policy,
                    .priority = cause.priority,
                    .call = cause.pid ? call_in(cause.stack) : "",
                    .owner = cause.owner};
    if (!cause.stack.empty()) {
        // The outer offsets are of calls, and stay the same. This one is wherever the interrupt happened to come.
        std::string& innermost =
            culprit.stacks.emplace_back(StackShare{cause.stack, 1, cause.duration_ns}).stack.front();
        innermost.resize(std::min(innermost.size(), innermost.rfind("+0x")));
    }
    return culprit;
}

bool same_culprit(const Culprit& one, const Culprit& other) {
    // The trace has a task's priority, but its policy can be read only while it lives.
    const bool policy_unknown = one.priority && (one.policy.empty() || other.policy.empty());
    return std::tie(one.name, one.kind, one.priority, one.call) ==
               std::tie(other.name, other.kind, other.priority, other.call) &&
           (one.policy == other.policy || policy_unknown) && common_owner(one.owner, other.owner);
}

void absorb_culprit(Culprit& culprit, const Culprit& more) {
    culprit.spikes += more.spikes;
    culprit.total_ns = std::min(culprit.total_ns + more.total_ns, kLargestValueNs);
    culprit.worst_ns = std::max(culprit.worst_ns, more.worst_ns);
    culprit.policy = std::max(culprit.policy, more.policy);
    culprit.owner = common_owner(culprit.owner, more.owner).value_or("");
    for (const StackShare& share : more.stacks) {
        count_stack(culprit.stacks, share);
    }
    while (culprit.stacks.size() > Culprit::kMostStacks) {
        join_nearest_stacks(culprit.stacks);
    }
    rank_stacks(culprit.stacks);
}

std::uint64_t spikes_with_stacks(const Culprit& culprit) {
    return std::accumulate(culprit.stacks.begin(), culprit.stacks.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const StackShare& share) { return sum + share.spikes; });
}

std::vector<StackShare> frames_inside(const Culprit& culprit, const Frames& outer) {
    std::vector<StackShare> inside;
    for (const StackShare& share : culprit.stacks) {
        const auto run = std::find_end(share.stack.begin(), share.stack.end(), outer.begin(), outer.end());
        if (run != share.stack.begin() && (outer.empty() || run != share.stack.end())) {
            count_stack(inside, {{run[-1]}, share.spikes, share.total_ns});
        }
    }
    rank_stacks(inside);
    return inside;
}

StackShare usual_stack(const Culprit& culprit) {
    const auto having = [&](FrameRun run) {
        StackShare sum;
        for (const StackShare& share : culprit.stacks) {
            if (has_run(share.stack, run)) {
                sum.spikes += share.spikes;
                sum.total_ns = std::min(sum.total_ns + share.total_ns, kLargestValueNs);
            }
        }
        return sum;
    };
    const std::uint64_t all = spikes_with_stacks(culprit);
    CommonRun best;
    for (const StackShare& share : culprit.stacks) {
        const CommonRun one = best_run(share.stack, [&](FrameRun run) { return 3 * having(run).spikes >= 2 * all; });
        best = one.worth > best.worth ? one : best;
    }
    StackShare usual = best.frames.empty() ? StackShare{} : having(best.frames);
    usual.stack.assign(best.frames.begin(), best.frames.end());
    return usual;
}

}  // namespace bc635
