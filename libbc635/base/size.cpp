#include "libbc635/base/size.hpp"

#include <cmath>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::string_view kSizeUnits = "KMGT";

}  // namespace

std::uint64_t parse_size(std::string_view text, std::uint64_t min, std::uint64_t max) {
    const std::string_view whole = trim(text);
    const std::string_view digits = whole.substr(0, whole.find_first_not_of("+.0123456789"));
    const std::string suffix = lower_case(trim(whole.substr(digits.size())));
    const std::size_t unit = suffix.empty() ? std::string::npos : lower_case(kSizeUnits).find(suffix[0]);
    const int shift = unit == std::string::npos ? 0 : 10 * static_cast<int>(unit + 1);
    const std::string rest = suffix.substr(shift == 0 ? 0 : 1);
    const bool has_unit = rest.empty() || rest == "b" || (shift != 0 && (rest == "i" || rest == "ib"));
    const double bytes = std::ldexp(to_number(digits).value_or(-1), shift);
    if (!has_unit || bytes < static_cast<double>(min) || bytes > static_cast<double>(max) ||
        (shift == 0 && bytes != std::floor(bytes))) {
        throw bad_input("{} is not a size from {} to {}; write a number with K, M or G, such as 64M", quote(text),
                        format_size(min), format_size(max));
    }
    return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
    std::size_t unit = 0;
    for (; unit < kSizeUnits.size() && bytes != 0 && bytes % kKibibyte == 0; ++unit) {
        bytes /= kKibibyte;
    }
    return fmt::format("{}{}", bytes, unit == 0 ? "" : kSizeUnits.substr(unit - 1, 1));
}

}  // namespace bc635
