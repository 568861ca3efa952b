// Any bytes, in any pieces, get one line of JSON for each line, and change nothing for a user who may only read.
#include <algorithm>

#include "daemon/control/line_buffer.hpp"
#include "daemon/service/router.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace bc635::fuzz {
namespace {

using namespace daemon;

constexpr uid_t kOwner = 1000;
constexpr std::size_t kLongestLine = 512;

/// Handlers that take their arguments in each way that the daemon's do.
void add_routes(Router& router) {
    router.add_query("status", "status", [](const Request& request) { return request.body; });
    router.add_query("histogram", "result", [](const Request& request) {
        return request.body["last"].is_null() ? Value() : Value(parse_duration(request.text("last")));
    });
    router.add("save", Router::Access::kChange, [](const Request& request, const Respond& respond) {
        require(request.peer.uid == kOwner, "only the owner changes anything");
        respond(success_line("saved", Value::Array{request.text("name"), request.flag("force")}));
    });
}

void check_reply(const std::string& reply) {
    require(reply.find('\n') + 1 == reply.size(), "a reply is one line");
    require(reply.starts_with(R"({"ok":true)") || parse_json(reply)["error"]["message"].is_string(),
            "a refusal is JSON with a message");
}

void serve(std::string_view stream, std::size_t piece, const Peer& peer) {
    Router router(kOwner, [](clockid_t) { return 0; });
    add_routes(router);
    LineBuffer buffer(kLongestLine);
    std::ptrdiff_t answered = 0;
    const auto answer_lines = [&] {
        while (const auto line = buffer.take()) {
            require(line->text.size() <= kLongestLine, "no line passes the limit");
            router.handle(line->text, peer, [&](const ReplyLine& reply) {
                check_reply(*reply);
                ++answered;
            });
        }
    };
    for (std::size_t at = 0; at < stream.size(); at += piece) {
        buffer.feed(stream.substr(at, piece));
        answer_lines();
    }
    buffer.finish();
    answer_lines();
    const bool has_open_line = !stream.empty() && !stream.ends_with('\n');
    require(answered == std::ranges::count(stream, '\n') + (has_open_line ? 1 : 0), "each line gets one reply");
}

}  // namespace
}  // namespace bc635::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const bc635::daemon::Peer peer{.uid = bc635::fuzz::kOwner + static_cast<uid_t>(size % 2)};
    bc635::fuzz::serve({reinterpret_cast<const char*>(data), size}, 1 + size % 37 * (size % 41), peer);
    return 0;
}
