#pragma once

#include <bc635/export.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace bc635 {

/// The high edge of what has no known upper bound, such as another tool's overflows. JSON has null for it.
inline constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

/// Samples from `low_ns`, included, to `high_ns`, not included.
struct Bucket {
    std::int64_t low_ns = 0;
    std::int64_t high_ns = 0;
    std::uint64_t count = 0;

    bool operator==(const Bucket&) const = default;
};

/// A closed interval that is known to hold a sample.
struct Interval {
    std::int64_t low_ns = 0;
    std::int64_t high_ns = 0;

    bool operator==(const Interval&) const = default;
};

/// A share of the samples. It is an integer so that ranks are exact.
struct Quantile {
    std::uint32_t per_billion = 0;

    bool operator==(const Quantile&) const = default;
};

/// Buckets in rising order, none empty and none overlapping. It holds at most 2^63 - 1 samples.
class BC635_API Histogram {
public:
    Histogram() = default;
    /// As if each were added, but in their own memory if they are in order, and neither empty nor overlapping.
    explicit Histogram(std::vector<Bucket> buckets);

    /// Makes room for so many buckets.
    void reserve(std::size_t buckets) { buckets_.reserve(buckets); }
    /// Adds samples. Buckets that overlap become one that spans both, since neither can be split without guessing.
    /// Throws Error for a bucket without width, or too many samples.
    void add(const Bucket& bucket);
    /// Adds one sample, in the bucket that a measurement would give it.
    void add_sample(std::int64_t value_ns);
    void merge(const Histogram& other);

    /// The same samples between coarser edges, given in rising order. A bucket that straddles an edge widens its row.
    /// Buckets outside the edges stay as they are.
    Histogram rebucket(std::span<const std::int64_t> edges_ns) const;

    /// The bucket of the sample with this rank, counted from 1, if there are that many.
    std::optional<Interval> at_rank(std::uint64_t rank) const;

    const std::vector<Bucket>& buckets() const noexcept { return buckets_; }
    std::uint64_t count() const noexcept { return count_; }

    bool operator==(const Histogram&) const = default;

private:
    std::vector<Bucket> buckets_;
    std::uint64_t count_ = 0;
};

/// ceil(quantile x count), and at least 1.
BC635_API std::uint64_t rank_of(Quantile quantile, std::uint64_t count) noexcept;

}  // namespace bc635
