#include "engine/probes/cache_evictor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// Data does not displace instructions from the first level.
[[gnu::noinline]] void evict_instructions() noexcept {
    asm volatile(".rept 65536\n nop\n .endr");
}

}  // namespace

std::uint64_t default_evicted_bytes(int cpu, const Path& sysfs) {
    constexpr std::int64_t kAssumedKibibytes = 32 << 10;
    const Path folder = sysfs / fmt::format("devices/system/cpu/cpu{}/cache", cpu);
    std::int64_t kibibytes = 0;
    for (const std::string& name : list_folder(folder)) {
        const std::string size = read_attribute(folder / name / "size").value_or("");
        if (size.ends_with('K')) {
            kibibytes = std::max(kibibytes, to_integer(size.substr(0, size.size() - 1)).value_or(0));
        }
    }
    return std::min<std::uint64_t>(kibibytes > 0 ? kibibytes : kAssumedKibibytes, kMostEvictedBytes >> 11) << 11;
}

CacheEvictor::CacheEvictor(std::uint64_t bytes) : words_(bytes / sizeof(std::uint64_t)) {
    // Pages that are alike could be merged into one, by this kernel or by a hypervisor.
    std::iota(words_.begin(), words_.end(), 0);
}

// A sanitizer's checks would make it many times slower, and it only reads what never changes.
__attribute__((no_sanitize("address", "thread", "undefined"))) void CacheEvictor::evict() const noexcept {
    constexpr std::size_t kWordsInLine = 8;
    const volatile std::uint64_t* const words = words_.data();
    const std::size_t size = words_.size();
    for (std::size_t index = 0; index < size; index += kWordsInLine) {
        [[maybe_unused]] const std::uint64_t word = words[index];
    }
    evict_instructions();
}

std::int64_t CacheEvictor::cost_ns() const noexcept {
    std::int64_t least_ns = kHour;
    for (int attempt = 0; attempt < 3; ++attempt) {
        const std::int64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
        evict();
        least_ns = std::min(least_ns, now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    }
    return least_ns;
}

}  // namespace bc635
