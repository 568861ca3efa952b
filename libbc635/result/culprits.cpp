#include "libbc635/result/culprits.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <limits>
#include <numeric>
#include <string_view>
#include <tuple>

#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

using Frames = std::vector<std::string>;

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
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
        for (const std::string_view wrapper :
             {"__x64_sys_", "__ia32_sys_", "__arm64_sys_", "__riscv_sys_", "__do_sys_"}) {
            if (frame->starts_with(wrapper)) {
                return frame->substr(wrapper.size()) + "()";
            }
        }
        if (*frame == "exc_page_fault" || *frame == "do_page_fault") {
            return "page fault";
        }
    }
    return "";
}

std::size_t shared_outer_frames(const Frames& one, const Frames& other) {
    return std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin();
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
    std::tuple<double, std::size_t, std::size_t, std::size_t> best{std::numeric_limits<double>::max(), 0, 0, 0};
    for (std::size_t second = 1; second < shares.size(); ++second) {
        for (std::size_t first = 0; first < second; ++first) {
            const std::size_t shared = shared_outer_frames(shares[first].stack, shares[second].stack);
            const auto loss = [&](const StackShare& share) {
                return static_cast<double>(share.spikes) * static_cast<double>(share.stack.size() - shared) /
                       static_cast<double>(share.stack.size() + 1);
            };
            best = std::min(best, {loss(shares[first]) + loss(shares[second]), first, second, shared});
        }
    }
    const auto [loss, first, second, shared] = best;
    std::vector<StackShare> all = std::exchange(shares, {});
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (Frames& stack = all[index].stack; index == first || index == second) {
            stack.erase(stack.begin(), stack.end() - static_cast<std::ptrdiff_t>(shared));
        }
        count_stack(shares, all[index]);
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
        if (share.stack.size() > outer.size() && shared_outer_frames(share.stack, outer) == outer.size()) {
            count_stack(inside, {{share.stack[share.stack.size() - outer.size() - 1]}, share.spikes, share.total_ns});
        }
    }
    rank_stacks(inside);
    return inside;
}

StackShare usual_stack(const Culprit& culprit) {
    StackShare usual;
    for (;;) {
        const std::vector<StackShare> inside = frames_inside(culprit, usual.stack);
        if (inside.empty() || 3 * inside.front().spikes < 2 * spikes_with_stacks(culprit)) {
            return usual;
        }
        usual.stack.insert(usual.stack.begin(), inside.front().stack.front());
        usual.spikes = inside.front().spikes;
        usual.total_ns = inside.front().total_ns;
    }
}

}  // namespace bc635
