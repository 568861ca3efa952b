#include <bc635/histogram.hpp>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/result/bucket_layout.hpp"

namespace bc635 {
namespace {

std::uint64_t checked_total(std::uint64_t count, std::uint64_t more) {
    constexpr std::uint64_t kMost = std::numeric_limits<std::int64_t>::max();
    if (more > kMost - count) {
        throw bad_input("a histogram holds at most 2^63 - 1 samples");
    }
    return count + more;
}

void absorb(Bucket& into, const Bucket& other) {
    into = {std::min(into.low_ns, other.low_ns), std::max(into.high_ns, other.high_ns), into.count + other.count};
}

}  // namespace

Histogram::Histogram(std::vector<Bucket> buckets) {
    const auto is_bad = [](const Bucket& one) { return one.count == 0 || one.low_ns >= one.high_ns; };
    const auto collide = [](const Bucket& one, const Bucket& next) { return one.high_ns > next.low_ns; };
    if (std::ranges::any_of(buckets, is_bad) || std::ranges::adjacent_find(buckets, collide) != buckets.end()) {
        std::ranges::for_each(buckets, [this](const Bucket& bucket) { add(bucket); });
        return;
    }
    for (const Bucket& bucket : buckets) {
        count_ = checked_total(count_, bucket.count);
    }
    buckets_ = std::move(buckets);
}

void Histogram::add(const Bucket& bucket) {
    if (bucket.low_ns >= bucket.high_ns) {
        throw bad_input("a bucket's low edge ({} ns) must be below its high edge ({} ns)", bucket.low_ns,
                        bucket.high_ns);
    }
    if (bucket.count == 0) {
        return;
    }
    count_ = checked_total(count_, bucket.count);
    if (buckets_.empty() || buckets_.back().high_ns <= bucket.low_ns) {
        buckets_.push_back(bucket);
        return;
    }
    const auto first = std::ranges::upper_bound(buckets_, bucket.low_ns, {}, &Bucket::high_ns);
    const auto last = std::ranges::lower_bound(first, buckets_.end(), bucket.high_ns, {}, &Bucket::low_ns);
    if (first == last) {
        buckets_.insert(first, bucket);
        return;
    }
    absorb(*first, bucket);
    std::for_each(first + 1, last, [&](const Bucket& overlapped) { absorb(*first, overlapped); });
    buckets_.erase(first + 1, last);
}

void Histogram::add_sample(std::int64_t value_ns) {
    add(bucket_layout::bucket_at(bucket_layout::index_of(value_ns), 1, value_ns));
}

void Histogram::merge(const Histogram& other) {
    if (other.count_ == 0) {
        return;
    }
    if (&other == this) {
        merge(Histogram(other));
        return;
    }
    count_ = checked_total(count_, other.count_);
    // In place, since pooling many CPUs would otherwise fault in fresh memory for each. Our own buckets move to the
    // back, and the merged ones fill the front, which never overtakes them.
    buckets_.insert(buckets_.begin(), other.buckets_.size(), Bucket{});
    auto own = buckets_.begin() + std::ssize(other.buckets_);
    auto theirs = other.buckets_.begin();
    auto end = buckets_.begin();
    while (own != buckets_.end() || theirs != other.buckets_.end()) {
        const bool own_is_next =
            theirs == other.buckets_.end() || (own != buckets_.end() && own->low_ns <= theirs->low_ns);
        const Bucket bucket = own_is_next ? *own++ : *theirs++;
        if (end == buckets_.begin() || (end - 1)->high_ns <= bucket.low_ns) {
            *end++ = bucket;
        } else {
            absorb(*(end - 1), bucket);
        }
    }
    buckets_.erase(end, buckets_.end());
}

Histogram Histogram::rebucket(std::span<const std::int64_t> edges_ns) const {
    Histogram coarse;
    for (Bucket bucket : buckets_) {
        // Most buckets fall into the row of the one before, and need no search.
        if (!coarse.buckets_.empty() && bucket.high_ns <= coarse.buckets_.back().high_ns) {
            coarse.buckets_.back().count += bucket.count;
            coarse.count_ += bucket.count;
            continue;
        }
        const auto above_low = std::ranges::upper_bound(edges_ns, bucket.low_ns);
        const auto from_high = std::ranges::lower_bound(edges_ns, bucket.high_ns);
        if (above_low != edges_ns.begin() && above_low != edges_ns.end()) {
            bucket.low_ns = *(above_low - 1);
        }
        if (from_high != edges_ns.begin() && from_high != edges_ns.end()) {
            bucket.high_ns = *from_high;
        }
        coarse.add(bucket);
    }
    return coarse;
}

std::optional<Interval> Histogram::at_rank(std::uint64_t rank) const {
    std::uint64_t seen = 0;
    for (const Bucket& bucket : buckets_) {
        seen += bucket.count;
        if (seen >= rank) {
            return Interval{bucket.low_ns, bucket.high_ns};
        }
    }
    return std::nullopt;
}

std::uint64_t rank_of(Quantile quantile, std::uint64_t count) noexcept {
    constexpr unsigned kBillion = 1'000'000'000;
    const auto rank = (static_cast<__uint128_t>(count) * quantile.per_billion + kBillion - 1) / kBillion;
    return std::max<std::uint64_t>(static_cast<std::uint64_t>(rank), 1);
}

}  // namespace bc635
