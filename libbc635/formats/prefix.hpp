#pragma once

#include <cstdint>
#include <string_view>

namespace bc635 {

/// What a log puts before each line of a program: times, and names such as `host name[812]:` or `[pod/name]`.
struct LinePrefix {
    std::size_t length = 0;  ///< With the blanks after it.
    std::size_t parts = 0;
    std::uint64_t speaker = 0;  ///< The same for all lines of one program, whatever their times. 0 without a prefix.
};

inline constexpr std::size_t kMostPrefixParts = 6;

LinePrefix find_prefix(std::string_view line, std::size_t most_parts) noexcept;

}  // namespace bc635
