#include "daemon/control/server.hpp"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>

#include "daemon/log/log.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {
namespace {

constexpr rlim_t kMostClients = 512;
// A turn of the loop is long when many clients are busy, and a queue of newcomers must not take one turn each.
constexpr int kAcceptedInOneTurn = 32;

// Patience is counted in checks and not on the clock, so that a client is not blamed while the daemon is stopped.
constexpr std::int64_t kStallCheckNs = 250 * kMillisecond;
constexpr int kPatience = 40;
constexpr int kPatienceWhenCrowded = 4;
constexpr std::size_t kCrowdedBytes = 8U << 20;

/// Clients never get the last descriptors, which the store and the source need.
std::size_t client_limit() {
    constexpr rlim_t kReserved = 64;
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    const rlim_t limit = std::min(kMostClients, files.rlim_cur - std::min(kReserved, files.rlim_cur * 3 / 4));
    if (limit < kMostClients) {
        log(LogLevel::kWarning, "only {} clients fit in the limit of {} open files; raise it with ulimit -n", limit,
            files.rlim_cur);
    }
    return limit;
}

}  // namespace

Server::Server(const Facilities& facilities)
    : loop_(facilities.loop),
      router_(facilities.router),
      most_clients_(client_limit()),
      listener_(facilities.folders.run / kSocketName),
      acceptor_(loop_, listener_.fd(), kAcceptedInOneTurn, [this](Fd socket) { admit(std::move(socket)); }),
      stall_check_(loop_) {}

void Server::add_status(Value& status) {
    status.set(
        "clients",
        Value::Object{
            {"connected", clients_.size()}, {"limit", most_clients_}, {"refused", refused_}, {"dropped", dropped_}});
}

void Server::admit(Fd socket) {
    const std::optional<Peer> peer = peer_of(socket.get());
    if (!peer) {
        return;
    }
    if (clients_.size() >= most_clients_ && !make_room_for(*peer)) {
        ++refused_;
        const ReplyLine line = refusal_line(
            refusal::kBusy, fmt::format("bc635d has its limit of {} connections; close some", most_clients_));
        send(socket.get(), line->data(), line->size(), MSG_NOSIGNAL);
        return;
    }
    const std::uint64_t id = ++admitted_;
    Connection::Reports reports{.replying = [this] { watch_stalled_clients(); },
                                .ended = [this, id] { clients_.erase(id); }};
    const auto client = std::make_shared<Connection>(loop_, router_, std::move(socket), *peer, std::move(reports));
    clients_[id] = client;
    client->await_request();
}

/// The process with the most connections gives up its idlest, unless it has hardly more than the newcomer's.
bool Server::make_room_for(const Peer& newcomer) {
    std::map<pid_t, int> held;
    for (const auto& [id, client] : clients_) {
        ++held[client->peer().pid];
    }
    const auto victim = std::ranges::min_element(clients_, {}, [&](const auto& entry) {
        return std::pair(-held[entry.second->peer().pid], entry.second->last_request_ns());
    });
    if (victim == clients_.end() || held[victim->second->peer().pid] <= held[newcomer.pid] + 1) {
        return false;
    }
    log(LogLevel::kDebug, "dropped a connection of process {}, which has the most", victim->second->peer().pid);
    ++dropped_;
    victim->second->close();
    return true;
}

void Server::watch_stalled_clients() {
    if (!std::exchange(stall_check_due_, true)) {
        stall_check_.after(kStallCheckNs, [this] { drop_stalled_clients(); });
    }
}

void Server::drop_stalled_clients() {
    stall_check_due_ = false;
    std::size_t held_bytes = 0;
    for (const auto& [id, client] : clients_) {
        held_bytes += client->held_bytes();
    }
    const int patience = held_bytes > kCrowdedBytes ? kPatienceWhenCrowded : kPatience;
    std::size_t dropped = 0;
    // A copy, since a client that is closed leaves the list.
    for (const auto& [id, client] : std::map(clients_)) {
        if (client->held_bytes() > 0 && client->age_reply() > patience) {
            client->close();
            ++dropped;
        }
    }
    if (dropped > 0) {
        dropped_ += dropped;
        log(LogLevel::kWarning, "dropped {} of the clients for not reading their replies", dropped);
    }
    if (held_bytes > 0) {
        watch_stalled_clients();
    }
}

}  // namespace bc635::daemon
