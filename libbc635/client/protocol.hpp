#pragma once

#include <cstddef>
#include <string_view>

#include "libbc635/base/time.hpp"

namespace bc635 {

inline constexpr int kProtocolVersion = 1;
/// Without its newline.
inline constexpr std::size_t kLongestRequest = 64U << 10;

/// The range of a `histogram` request's `last`.
inline constexpr std::int64_t kShortestWindowNs = kSecond;
inline constexpr std::int64_t kLongestWindowNs = 36'500 * kDay;

/// The `code` of a refusal.
namespace refusal {

// The request is at fault.
inline constexpr std::string_view kBadRequest = "bad_request";
inline constexpr std::string_view kNotFound = "not_found";
inline constexpr std::string_view kExists = "exists";

// The environment is.
inline constexpr std::string_view kForbidden = "forbidden";
inline constexpr std::string_view kBusy = "busy";
inline constexpr std::string_view kFailed = "failed";

}  // namespace refusal

}  // namespace bc635
