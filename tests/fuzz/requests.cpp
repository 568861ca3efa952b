// On the control socket, any bytes, in any pieces, get one line of JSON for each line, and change nothing for a user
// who may only read. On the HTTP port, only a request for the metrics gets them.
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "daemon/control/connection.hpp"
#include "daemon/metrics/http_server.hpp"
#include "engine/history/query.hpp"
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
    router.add_query("history", "history",
                     [](const Request& request) { return to_request(query_from_request(request.body, 20'000 * kDay)); },
                     {"measurement", "from", "to", "last", "columns", "days"});
    router.add("save", Router::Access::kChange,
               [](const Request& request, const Respond& respond) {
                   require(request.peer.uid == kOwner, "only the owner changes anything");
                   respond(success_line("saved", Value::Array{request.text("name"), request.flag("force")}));
               },
               {"name", "force"});
}

/// All that the client is answered to the stream, which it sends in pieces.
std::string converse(EventLoop& loop, const Fd& client, std::string_view stream, std::size_t piece) {
    std::string replies;
    const Action take_turn = [&] {
        if (stream.empty()) {
            shutdown(client.get(), SHUT_WR);
        } else {
            const ssize_t sent =
                send(client.get(), stream.data(), std::min(piece, stream.size()), MSG_DONTWAIT | MSG_NOSIGNAL);
            stream.remove_prefix(std::max<ssize_t>(sent, 0));
        }
        std::array<char, 4096> chunk;
        const ssize_t size = recv(client.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
        replies.append(chunk.data(), std::max<ssize_t>(size, 0));
        size == 0 || (size < 0 && errno != EAGAIN) ? loop.stop() : loop.post(take_turn);
    };
    loop.post(take_turn);
    loop.run();
    return replies;
}

std::string replies_to(std::string_view stream, std::size_t piece, const Peer& peer) {
    EventLoop loop;
    Router router(kOwner, [](clockid_t) { return 0; });
    add_routes(router);
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "there is a pair of sockets");
    auto connection = std::make_shared<Connection>(loop, router, Fd(ends[1]), peer, Connection::Reports{[] {}, [] {}});
    connection->await_request();
    return converse(loop, Fd(ends[0]), stream, piece);
}

void serve_http(std::string_view request, std::size_t piece) {
    EventLoop loop;
    HttpServer server(loop, [] { return std::make_shared<const std::string>("the page"); }, {});
    // Closed connections hold their ports for a minute, and one address would run out of them.
    static unsigned turn = 0;
    server.listen(TcpAddress::parse(fmt::format("127.0.0.{}:0", 1 + turn++ % 250)));
    const TcpAddress address = *server.address();
    const Fd client(socket(AF_INET, SOCK_STREAM, 0));
    const int on = 1;
    setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    require(connect(client.get(), &address.any, sizeof address) == 0, "the server listens");
    const std::string reply = converse(loop, client, request, piece);
    const std::string_view asked = request.substr(0, request.find_first_of(" ?", request.find(' ') + 1));
    const bool is_served = reply.starts_with("HTTP/1.1 200 ");
    require(reply.empty() || reply.starts_with("HTTP/1.1 4") || is_served, "a request is served or refused");
    require(!is_served || asked == "GET /metrics" || asked == "HEAD /metrics", "only the metrics are served");
    require(reply.ends_with("the page") == (is_served && asked.starts_with("GET")), "only a GET has the page");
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
    const std::string stream(reinterpret_cast<const char*>(data), size);
    const std::size_t piece = 1 + size % 37 * (size % 41);
    if (stream.find(" HTTP/") != std::string::npos) {
        bc635::fuzz::serve_http(stream, piece);
    }
    bc635::fuzz::serve(stream, piece, peer);
    return 0;
}
