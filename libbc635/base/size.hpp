#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bc635 {

inline constexpr std::uint64_t kKibibyte = 1U << 10;
inline constexpr std::uint64_t kMebibyte = 1U << 20;
inline constexpr std::uint64_t kGibibyte = 1U << 30;

/// Reads bytes, or a number with K, M, G or T, also as MB or MiB: all are powers of 1024. Throws Error outside the
/// range.
std::uint64_t parse_size(std::string_view text, std::uint64_t min, std::uint64_t max);
/// In the largest of those units that divides it.
std::string format_size(std::uint64_t bytes);

}  // namespace bc635
