#pragma once

#include <bc635/value.hpp>

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace bc635 {

/// The keys that lead to a value, with `kJsonItem` for each element of an array.
using JsonPath = std::span<const std::string>;
inline constexpr std::string_view kJsonItem = "[]";

/// A value takes many times the memory of its text, so only so many may be held at once.
inline constexpr std::size_t kMostJsonValuesHeld = 150'000;

/// Parses JSON that comes in pieces, of which an empty one is the end. `take` is offered each value once it is whole,
/// and those for which it returns true are left out of what is returned. Throws Error.
Value parse_json_pieces(const std::function<std::string_view()>& next_piece,
                        const std::function<bool(JsonPath, const Value&)>& take);

}  // namespace bc635
