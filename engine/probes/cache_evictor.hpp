#pragma once

#include <cstdint>
#include <vector>

#include "libbc635/base/file.hpp"

namespace bc635 {

inline constexpr std::uint64_t kMostEvictedBytes = std::uint64_t{2} << 30;

/// Twice the CPU's largest cache, since a cache that guards against streaming keeps some of its lines.
std::uint64_t default_evicted_bytes(int cpu, const Path& sysfs = "/sys");

/// Fills the calling CPU's caches with data and code of its own.
class CacheEvictor {
public:
    explicit CacheEvictor(std::uint64_t bytes);

    void evict() const noexcept;
    /// The CPU time that `evict` takes, by trying it.
    std::int64_t cost_ns() const noexcept;

private:
    std::vector<std::uint64_t> words_;
};

}  // namespace bc635
