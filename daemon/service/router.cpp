#include "daemon/service/router.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {
namespace {

/// To ignore a misspelt member would be to answer another question than the one that was asked.
void refuse_unknown_members(const Request& request, const Router::Members& known) {
    for (const auto& [member, value] : request.body.members()) {
        if (member != "cmd" && std::ranges::count(known, member) == 0) {
            throw bad_input("unknown member {}; did you mean '{}'? '{}' takes {}", quote(member),
                            nearest(member, known), request.text("cmd"), join(known, ", "));
        }
    }
}

}  // namespace

std::optional<Peer> peer_of(int socket) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    const bool is_known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0;
    return is_known ? std::optional(Peer{credentials.pid, credentials.uid}) : std::nullopt;
}

const std::string& Request::text(std::string_view key) const {
    if (!body[key].is_string()) {
        throw bad_input(R"(the request needs "{}", as text)", key);
    }
    return body[key].as_string();
}

bool Request::flag(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_bool()) {
        throw bad_input(R"("{}" must be true or false)", key);
    }
    return body[key] == Value(true);
}

void Router::add(const std::string& command, Access access, Handler handler, Members members) {
    members.emplace_back("measurement");
    routes_[command] = {access, std::move(handler), std::move(members)};
}

void Router::add_query(const std::string& command, const std::string& key, Query query, Members members) {
    Handler handler = [this, command, key, query = std::move(query)](const Request& request, const auto& respond) {
        refresh_if_stale();
        const Value& measurement = request.body["measurement"];
        if (request.body.members().size() > (measurement.is_null() ? 1U : 2U)) {
            respond(success_line(key, query(request)));
            return;
        }
        const std::string asked = command + to_json(measurement);
        if (!shared_replies_.contains(asked)) {
            // A costly reply, as on a machine with many CPUs, lasts longer: encoding takes a fifth of the loop at most.
            const std::int64_t before_ns = clock_(CLOCK_THREAD_CPUTIME_ID);
            shared_replies_.emplace(asked, success_line(key, query(request)));
            fresh_until_ns_ += 5 * (clock_(CLOCK_THREAD_CPUTIME_ID) - before_ns);
        }
        respond(shared_replies_.at(asked));
    };
    add(command, Access::kRead, std::move(handler), std::move(members));
}

void Router::divert(const std::string& command, const std::string& member, Handler handler) {
    routes_.at(command).members.push_back(member);
    Handler& route = routes_.at(command).handler;
    route = [member, usual = route, diverted = std::move(handler)](const Request& request, Respond respond) {
        (request.body[member].is_null() ? usual : diverted)(request, std::move(respond));
    };
}

/// All replies expire together, so that no client sees a count fall from one command to the next.
void Router::refresh_if_stale() {
    if (clock_(CLOCK_MONOTONIC) < fresh_until_ns_) {
        return;
    }
    shared_replies_.clear();
    refresh_();
    fresh_until_ns_ = clock_(CLOCK_MONOTONIC) + kFreshNs;
}

const Router::Route& Router::find_route(const Request& request) const {
    if (!request.body["cmd"].is_string()) {
        throw bad_input(R"(a request is an object with a "cmd", such as {{"cmd":"status"}})");
    }
    const std::string& command = request.text("cmd");
    const auto route = routes_.find(command);
    if (route == routes_.end()) {
        const std::vector<std::string> commands = mapped(routes_, [](const auto& known) { return known.first; });
        throw bad_input("unknown command {}; did you mean '{}'?", quote(command), nearest(command, commands));
    }
    if (route->second.access == Access::kChange && request.peer.uid != 0 && request.peer.uid != owner_) {
        throw Refusal(refusal::kForbidden,
                      fmt::format("user {} may only read; run '{}' as root{}", request.peer.uid, command,
                                  owner_ == 0 ? "" : fmt::format(" or as the daemon's user, {}", owner_)));
    }
    refuse_unknown_members(request, route->second.members);
    return route->second;
}

void Router::handle(std::string_view line, const Peer& peer, const Respond& respond) {
    try {
        // The parser would take a zero byte for the end of the line, and ignore the rest.
        if (line.find('\0') != std::string_view::npos) {
            throw bad_input("invalid JSON: the line holds a zero byte");
        }
        const Request request{parse_json(line), peer};
        const Route& route = find_route(request);
        if (route.access == Access::kRead) {
            route.handler(request, respond);
            return;
        }
        route.handler(request, [this, respond](ReplyLine reply) {
            forget_replies();
            respond(std::move(reply));
        });
    } catch (const std::exception&) {
        respond(refusal_line(std::current_exception()));
    }
}

}  // namespace bc635::daemon
