// Any bytes, in any pieces, get one line of JSON for each line, and change nothing for a user who may only read.
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "daemon/control/connection.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/protocol.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace bc635::fuzz {
namespace {

using namespace daemon;

constexpr uid_t kOwner = 1000;

/// Handlers that take their arguments in each way that the daemon's do.
void add_routes(Router& router) {
    router.add_query("status", "status", [](const Request& request) { return request.body; }, {"echo"});
    router.add_query("histogram", "result",
                     [](const Request& request) {
                         return request.body["last"].is_null() ? Value() : Value(parse_duration(request.text("last")));
                     },
                     {"last"});
    router.add("save", Router::Access::kChange,
               [](const Request& request, const Respond& respond) {
                   require(request.peer.uid == kOwner, "only the owner changes anything");
                   respond(success_line("saved", Value::Array{request.text("name"), request.flag("force")}));
               },
               {"name", "force"});
}

/// All that a connection answers to the stream, which it is sent in pieces.
std::string replies_to(std::string_view stream, std::size_t piece, const Peer& peer) {
    EventLoop loop;
    Router router(kOwner, [](clockid_t) { return 0; });
    add_routes(router);
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "there is a pair of sockets");
    const Fd client(ends[0]);
    auto connection = std::make_shared<Connection>(loop, router, Fd(ends[1]), peer, Connection::Reports{[] {}, [] {}});
    connection->await_request();
    std::string replies;
    const Action take_turn = [&] {
        if (stream.empty()) {
            shutdown(client.get(), SHUT_WR);
        } else {
            stream.remove_prefix(
                std::max<ssize_t>(send(client.get(), stream.data(), std::min(piece, stream.size()), 0), 0));
        }
        std::array<char, 4096> chunk;
        const ssize_t size = recv(client.get(), chunk.data(), chunk.size(), 0);
        replies.append(chunk.data(), std::max<ssize_t>(size, 0));
        size == 0 ? loop.stop() : loop.post(take_turn);
    };
    loop.post(take_turn);
    loop.run();
    return replies;
}

void serve(std::string stream, std::size_t piece, const Peer& peer) {
    // Inputs are short, so one byte stands for enough blanks to bring a line near the limit.
    if (const std::size_t at = stream.find('\v'); at != std::string::npos) {
        stream.replace(at, 1, kLongestRequest - 32, ' ');
        piece += 1000;
    }
    if (stream.empty()) {
        return;
    }
    const std::string all_replies = replies_to(stream, piece, peer);
    const auto lines =
        split(std::string_view(stream).substr(0, stream.size() - (stream.ends_with('\n') ? 1 : 0)), '\n');
    const auto replies = split(all_replies, '\n');
    require(replies.size() == lines.size() + 1 && replies.back().empty(), "each line gets one line in reply");
    for (std::size_t i = 0; i < lines.size(); ++i) {
        const bool ok = replies[i].starts_with(R"({"ok":true)");
        const Value message = ok ? Value("") : parse_json(replies[i])["error"]["message"];
        require(message.is_string(), "a refusal is JSON with a message");
        require(message.as_string().starts_with("the request is longer") == (lines[i].size() > kLongestRequest),
                "exactly the lines past the limit are refused for it");
    }
}

}  // namespace
}  // namespace bc635::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const bc635::daemon::Peer peer{.uid = bc635::fuzz::kOwner + static_cast<uid_t>(size % 2)};
    bc635::fuzz::serve({reinterpret_cast<const char*>(data), size}, 1 + size % 37 * (size % 41), peer);
    return 0;
}
