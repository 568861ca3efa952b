#include "libbc635/base/size.hpp"

#include <cctype>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::string_view kSizeUnits = "KMGT";

}  // namespace

std::uint64_t parse_size(std::string_view text, std::uint64_t min, std::uint64_t max) {
    const std::size_t unit =
        text.empty() ? std::string_view::npos
                     : kSizeUnits.find(static_cast<char>(std::toupper(static_cast<unsigned char>(text.back()))));
    const std::size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
    const auto number = to_integer(text.substr(0, text.size() - (shift == 0 ? 0 : 1)));
    if (!number || static_cast<std::uint64_t>(*number) > max >> shift ||
        static_cast<std::uint64_t>(*number) << shift < min) {
        throw bad_input("{} is not a size from {} to {}; write a whole number with K, M or G, such as 64M", quote(text),
                        format_size(min), format_size(max));
    }
    return static_cast<std::uint64_t>(*number) << shift;
}

std::string format_size(std::uint64_t bytes) {
    std::size_t unit = 0;
    for (; unit < kSizeUnits.size() && bytes != 0 && bytes % kKibibyte == 0; ++unit) {
        bytes /= kKibibyte;
    }
    return fmt::format("{}{}", bytes, unit == 0 ? "" : kSizeUnits.substr(unit - 1, 1));
}

}  // namespace bc635
