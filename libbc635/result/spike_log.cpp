#include <bc635/spikes.hpp>

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "libbc635/base/lists.hpp"
#include "libbc635/result/culprits.hpp"

namespace bc635 {
namespace {

/// Stacks share most of their functions, and compression stores each name once. So the names are what they cost.
constexpr std::size_t kNameBytesForEachSpikeKept = 200;
/// A recent window is not compressed, and pays for each use of a name too.
constexpr std::size_t kFramesForEachSpikeKept = 64;

void count_culprit(std::vector<Culprit>& culprits, const Culprit& more) {
    const auto same = std::ranges::find_if(culprits, [&](const Culprit& known) { return same_culprit(known, more); });
    if (same == culprits.end()) {
        culprits.push_back(more);
    } else {
        absorb_culprit(*same, more);
    }
}

void rank_culprits(std::vector<Culprit>& culprits) {
    std::ranges::sort(culprits, [](const Culprit& one, const Culprit& other) {
        return std::tie(other.spikes, other.total_ns, one.kind, one.name, one.call, one.owner, one.policy,
                        one.priority) < std::tie(one.spikes, one.total_ns, other.kind, other.name, other.call,
                                                 other.owner, other.policy, other.priority);
    });
}

/// Leaves `most` of the ranked as they are, and has the rest counted together once they have lost what `forget` takes.
/// The upper half of the ranking stays. In the lower, the recent come first, or a culprit that appears late in a long
/// run could never gather enough spikes to be named.
void forget_surplus(std::vector<Culprit>& culprits, std::size_t most, const std::vector<Culprit>& recent,
                    Culprit (*forget)(Culprit)) {
    if (culprits.size() <= most) {
        return;
    }
    std::vector<Culprit> ranked = std::exchange(culprits, {});
    std::stable_partition(ranked.begin() + std::ptrdiff_t(most / 2), ranked.end(), [&](const Culprit& culprit) {
        return std::ranges::any_of(recent, [&](const Culprit& other) { return same_culprit(culprit, other); });
    });
    std::size_t known = 0;
    for (const Culprit& culprit : ranked) {
        const Culprit vague = forget(culprit);
        count_culprit(culprits, same_culprit(vague, culprit) || ++known <= most ? culprit : vague);
    }
}

Culprit without_call_and_owner(Culprit culprit) {
    culprit.call.clear();
    culprit.owner.clear();
    return culprit;
}

Culprit without_details(Culprit culprit) {
    return {.kind = culprit.kind,
            .name = culprit.name,
            .spikes = culprit.spikes,
            .total_ns = culprit.total_ns,
            .worst_ns = culprit.worst_ns,
            .stacks = std::move(culprit.stacks)};
}

Culprit without_name(Culprit culprit) {
    return {std::move(culprit.kind), "", culprit.spikes, culprit.total_ns, culprit.worst_ns};
}

void bound_culprits(std::vector<Culprit>& culprits, const std::vector<Culprit>& recent) {
    rank_culprits(culprits);
    std::map<std::pair<std::string, std::string>, std::vector<Culprit>> by_name;
    for (Culprit& culprit : std::exchange(culprits, {})) {
        std::vector<Culprit>& namesakes = by_name[{culprit.kind, culprit.name}];
        namesakes.push_back(std::move(culprit));
    }
    for (auto& [name, namesakes] : by_name) {
        forget_surplus(namesakes, SpikeLog::kCulpritsOfAName, recent, without_call_and_owner);
        if (namesakes.size() > SpikeLog::kCulpritsOfAName + 1) {
            rank_culprits(namesakes);
            forget_surplus(namesakes, SpikeLog::kCulpritsOfAName, recent, without_details);
        }
        std::ranges::move(namesakes, std::back_inserter(culprits));
    }
    rank_culprits(culprits);
    forget_surplus(culprits, SpikeLog::kNamedCulprits, recent, without_name);
    rank_culprits(culprits);
}

void keep_worst_and_latest(std::vector<Spike>& kept, std::size_t each) {
    if (kept.size() <= each) {
        return;
    }
    std::vector<std::size_t> chosen = descending_order(kept, &Spike::latency_ns);
    chosen.resize(each);
    std::ranges::sort(chosen);
    std::vector<Spike> all = std::exchange(kept, {});
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (index + each >= all.size() || std::ranges::binary_search(chosen, index)) {
            kept.push_back(std::move(all[index]));
        }
    }
}

/// Takes stacks and owners for as long as they fit. An owner counts as a stack of one frame.
class StackBudget {
public:
    explicit StackBudget(std::size_t spikes)
        : bytes_left_(spikes * kNameBytesForEachSpikeKept), frames_left_(spikes * kFramesForEachSpikeKept) {}

    /// The first is taken whatever it costs.
    bool takes(const std::vector<std::string>& stack) {
        std::size_t bytes = 0;
        for (const std::string& frame : stack) {
            bytes += names_.contains(frame) ? 0 : frame.size();
        }
        if (!names_.empty()) {
            if (bytes > bytes_left_ || stack.size() > frames_left_) {
                return false;
            }
            frames_left_ -= stack.size();
        }
        bytes_left_ -= std::min(bytes, bytes_left_);
        names_.insert(stack.begin(), stack.end());
        return true;
    }

    void pay_for(Spike& spike) {
        for (Cause& cause : spike.causes) {
            if (!takes(cause.stack)) {
                cause.stack = std::vector<std::string>();  // `{}` would keep its memory.
            }
        }
        for (Cause& cause : spike.causes) {
            if (!cause.owner.empty() && !takes({cause.owner})) {
                std::string().swap(cause.owner);
            }
        }
    }

private:
    std::size_t bytes_left_;
    std::size_t frames_left_;
    std::set<std::string> names_;
};

}  // namespace

std::uint64_t SpikeLog::count() const noexcept {
    return std::accumulate(culprits.begin(), culprits.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const Culprit& culprit) { return sum + culprit.spikes; });
}

std::vector<std::pair<std::string, std::uint64_t>> SpikeLog::count_by_kind() const {
    std::map<std::string, std::uint64_t> counts;
    for (const Culprit& culprit : culprits) {
        counts[culprit.kind] += culprit.spikes;
    }
    return {counts.begin(), counts.end()};
}

void SpikeLog::add(std::vector<Spike> spikes) {
    SpikeLog later{.kept = std::move(spikes)};
    std::ranges::stable_sort(later.kept, {}, &Spike::unix_ns);
    for (Spike& spike : later.kept) {
        cut_details(spike);
        count_culprit(later.culprits, culprit_of(spike));
    }
    keep_worst_and_latest(later.kept, kKept);
    merge(later);
}

void SpikeLog::merge(const SpikeLog& later) {
    kept.insert(kept.end(), later.kept.begin(), later.kept.end());
    keep_worst_and_latest(kept, kKept);
    for (const Culprit& culprit : later.culprits) {
        count_culprit(culprits, culprit);
    }
    if (!later.culprits.empty()) {
        bound_culprits(culprits, later.culprits);
    }
}

void SpikeLog::thin_out(std::size_t each) {
    keep_worst_and_latest(kept, each);
    StackBudget budget(std::min(each, kKept));
    const std::vector<std::size_t> order = descending_order(kept, &Spike::latency_ns);
    if (!order.empty()) {
        budget.pay_for(kept[order.front()]);
    }
    for (Culprit& culprit : culprits) {
        for (StackShare& share : std::exchange(culprit.stacks, {})) {
            if (budget.takes(share.stack)) {
                culprit.stacks.push_back(std::move(share));
            }
        }
    }
    for (std::size_t rank = 1; rank < order.size(); ++rank) {
        budget.pay_for(kept[order[rank]]);
    }
}

}  // namespace bc635
