#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace bc635::daemon {

inline constexpr std::size_t kLargestHttpRequest = 8192;

/// How to answer a request.
struct HttpAnswer {
    std::string_view status;  ///< Such as "404 Not Found".
    std::string_view reason;  ///< Why it is refused; empty if it gets the metrics.
    bool header_only = false;
};

/// Takes all that a client has sent so far. Nothing if more must come, which is never so at the limit.
std::optional<HttpAnswer> judge_http_request(std::string_view received);

}  // namespace bc635::daemon
