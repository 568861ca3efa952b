#pragma once

#include <cstddef>
#include <string_view>

namespace bc635 {

inline constexpr int kProtocolVersion = 1;
/// Without its newline.
inline constexpr std::size_t kLongestRequest = 64U << 10;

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
