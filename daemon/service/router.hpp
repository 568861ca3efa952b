#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/service/reply.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// Who is at the other end of a connection, as the kernel tells it.
struct Peer {
    pid_t pid = 0;
    uid_t uid = 0;
};

std::optional<Peer> peer_of(int socket);

struct Request {
    Value body;
    Peer peer;

    /// Each throws Error, naming the member, if it has another type. A missing flag is false.
    const std::string& text(std::string_view key) const;
    bool flag(std::string_view key) const;
};

/// Takes each request to the service that answers it.
class Router {
public:
    enum class Access {
        kRead,    ///< Anyone who can connect.
        kChange,  ///< Root and the daemon's own user.
    };
    /// It either throws, which refuses the request, or calls `Respond` sooner or later.
    using Handler = std::function<void(const Request&, Respond)>;
    using Query = std::function<Value(const Request&)>;
    /// Those that a command takes beside `cmd` and `measurement`. A request with any other is refused.
    using Members = std::vector<std::string>;
    using Clock = std::function<std::int64_t(clockid_t)>;

    static constexpr std::int64_t kFreshNs = 20 * kMillisecond;

    explicit Router(uid_t owner, Clock clock = now_ns) : owner_(owner), clock_(std::move(clock)) {}

    void add(const std::string& command, Access access, Handler handler, Members members = {});
    /// A read that is answered at once, with the query's value under `key`. Clients that name no more than a
    /// measurement share one reply for about kFreshNs, so it must not depend on the peer.
    void add_query(const std::string& command, const std::string& key, Query query, Members members = {});
    /// Requests for a command that has been added go to this handler instead, if they have this member. The command
    /// takes that member from now on.
    void divert(const std::string& command, const std::string& member, Handler handler);

    /// The action brings the data of queries up to date. It runs before a query, at most once in kFreshNs.
    void before_queries(std::function<void()> refresh) { refresh_ = std::move(refresh); }
    /// Runs that action if it is due. A query does it by itself.
    void refresh_if_stale();
    /// The next query is answered afresh. This happens by itself when a change is answered.
    void forget_replies() noexcept { fresh_until_ns_ = 0; }

    /// Answers one line, whatever it holds.
    void handle(std::string_view line, const Peer& peer, const Respond& respond);

private:
    struct Route {
        Access access;
        Handler handler;
        Members members;
    };

    const Route& find_route(const Request& request) const;

    uid_t owner_;
    Clock clock_;
    std::map<std::string, Route> routes_;
    std::function<void()> refresh_ = [] {};
    std::map<std::string, ReplyLine> shared_replies_;
    std::int64_t fresh_until_ns_ = 0;
};

}  // namespace bc635::daemon
