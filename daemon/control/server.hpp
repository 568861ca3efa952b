#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "daemon/control/connection.hpp"
#include "daemon/control/listening_socket.hpp"
#include "daemon/loop/acceptor.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

/// The control socket. It admits clients, and drops those that would cost the others.
class Server final : public Service {
public:
    explicit Server(const Facilities& facilities);

    void add_status(Value& status) override;

private:
    void admit(Fd socket);
    bool make_room_for(const Peer& newcomer);
    void watch_stalled_clients();
    void drop_stalled_clients();

    EventLoop& loop_;
    Router& router_;
    std::size_t most_clients_;
    ListeningSocket listener_;
    Acceptor acceptor_;
    Timer stall_check_;
    bool stall_check_due_ = false;

    std::map<std::uint64_t, std::shared_ptr<Connection>> clients_;
    std::uint64_t admitted_ = 0;
    std::uint64_t refused_ = 0;
    std::uint64_t dropped_ = 0;
};

}  // namespace bc635::daemon
