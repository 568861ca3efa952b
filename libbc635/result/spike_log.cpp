#include <bc635/spikes.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

bool same_culprit(const Culprit& one, const Culprit& other) {
    return one.kind == other.kind && one.name == other.name;
}

void count_culprit(std::vector<Culprit>& culprits, const Culprit& more) {
    const auto same = std::ranges::find_if(culprits, [&](const Culprit& known) { return same_culprit(known, more); });
    if (same == culprits.end()) {
        culprits.push_back(more);
        return;
    }
    same->spikes += more.spikes;
    same->total_ns = std::min(same->total_ns + more.total_ns, kLargestValueNs);
    same->worst_ns = std::max(same->worst_ns, more.worst_ns);
}

void rank_culprits(std::vector<Culprit>& culprits) {
    std::ranges::sort(culprits, [](const Culprit& one, const Culprit& other) {
        return std::tie(other.spikes, other.total_ns, one.kind, one.name) <
               std::tie(one.spikes, one.total_ns, other.kind, other.name);
    });
}

/// The upper half of the ranking keeps its names. In the lower, the recent come first, or a culprit that appears late
/// in a long run could never gather enough spikes to be named.
void unname_surplus(std::vector<Culprit>& culprits, const std::vector<Culprit>& recent) {
    if (culprits.size() <= SpikeLog::kNamedCulprits) {
        return;
    }
    std::vector<Culprit> ranked = std::exchange(culprits, {});
    std::stable_partition(ranked.begin() + SpikeLog::kNamedCulprits / 2, ranked.end(), [&](const Culprit& culprit) {
        return std::ranges::any_of(recent, [&](const Culprit& other) { return same_culprit(culprit, other); });
    });
    std::size_t named = 0;
    for (Culprit& culprit : ranked) {
        if (!culprit.name.empty() && ++named > SpikeLog::kNamedCulprits) {
            culprit.name.clear();
        }
        count_culprit(culprits, culprit);
    }
    rank_culprits(culprits);
}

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
    for (const Spike& spike : later.kept) {
        const Cause largest = spike.causes.empty() ? Cause{kUntracedKind, kUntracedName} : spike.causes.front();
        count_culprit(later.culprits, {largest.kind, largest.name, 1, largest.duration_ns, spike.latency_ns});
    }
    later.thin_out(kKept);
    merge(later);
}

void SpikeLog::merge(const SpikeLog& later) {
    kept.insert(kept.end(), later.kept.begin(), later.kept.end());
    thin_out(kKept);
    for (const Culprit& culprit : later.culprits) {
        count_culprit(culprits, culprit);
    }
    rank_culprits(culprits);
    unname_surplus(culprits, later.culprits);
}

void SpikeLog::thin_out(std::size_t each) {
    if (kept.size() <= each) {
        return;
    }
    std::vector<std::size_t> chosen(kept.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    std::ranges::stable_sort(chosen, std::greater{}, [&](std::size_t index) { return kept[index].latency_ns; });
    chosen.resize(each);
    std::ranges::sort(chosen);
    std::vector<Spike> all = std::exchange(kept, {});
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (index + each >= all.size() || std::ranges::binary_search(chosen, index)) {
            kept.push_back(std::move(all[index]));
        }
    }
}

}  // namespace bc635
