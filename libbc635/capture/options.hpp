#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libbc635/options/setting.hpp"

namespace bc635 {

inline constexpr std::uint64_t kKibibyte = 1U << 10;
inline constexpr std::uint64_t kMebibyte = 1U << 20;
inline constexpr std::uint64_t kGibibyte = 1U << 30;
inline constexpr std::uint32_t kLargestSnapLength = 262'144;

/// Which packets to take from the kernel, for both `bc635d` and `bc635ctl capture`.
struct TapOptions {
    std::string interface;
    std::string filter;  ///< As for tcpdump; empty for every packet.
    std::uint32_t snap_length = kLargestSnapLength;
    std::uint64_t buffer_bytes = 16 * kMebibyte;
    bool promiscuous = false;

    bool operator==(const TapOptions&) const = default;
};

/// Reads bytes, or a whole number with K, M, G or T, in powers of 1024. Throws Error outside the range.
std::uint64_t parse_size(std::string_view text, std::uint64_t min, std::uint64_t max);
/// In the largest of those units that divides it.
std::string format_size(std::uint64_t bytes);

/// All but the filter. They write to `options`, which must outlive them.
std::vector<Setting> tap_settings(TapOptions& options);

}  // namespace bc635
