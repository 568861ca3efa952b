#include "daemon/metrics/http_request.hpp"

// Only Beast's parser: its streams would bring all of Asio's networking into the build.
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace bc635::daemon {

std::optional<HttpAnswer> judge_http_request(std::string_view received) {
    namespace http = boost::beast::http;
    received = received.substr(0, kLargestHttpRequest);
    http::request_parser<http::empty_body> parser;
    parser.header_limit(kLargestHttpRequest + 1);
    boost::beast::error_code error;
    parser.put(boost::asio::const_buffer(received.data(), received.size()), error);
    if (error == http::error::need_more) {
        if (received.size() < kLargestHttpRequest) {
            return std::nullopt;
        }
        return HttpAnswer{"431 Request Header Fields Too Large", "a request may have 8 KiB"};
    }
    if (error && error != http::error::body_limit) {
        return HttpAnswer{"400 Bad Request", "this port speaks plain HTTP/1.1"};
    }
    const http::verb method = parser.get().method();
    const bool header_only = method == http::verb::head;
    if (method != http::verb::get && !header_only) {
        return HttpAnswer{"405 Method Not Allowed", "use GET"};
    }
    if (error || !parser.is_done()) {
        return HttpAnswer{"413 Content Too Large", "a request may have no body", header_only};
    }
    const auto target = parser.get().target();
    if (target != "/metrics" && !target.starts_with("/metrics?")) {
        return HttpAnswer{"404 Not Found", "the metrics are at /metrics", header_only};
    }
    return HttpAnswer{"200 OK", "", header_only};
}

}  // namespace bc635::daemon
