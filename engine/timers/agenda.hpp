#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "libbc635/timers/wire.hpp"

namespace bc635::timers {

using ClientId = std::uint64_t;

/// Every client's timers, and when to wake for them. It reads no clock and makes no system call.
///
/// It wakes when the first tolerance runs out and then serves all that are due, which takes the fewest wake-ups that
/// any schedule can.
class Agenda {
public:
    /// Hands over up to kIdsPerWrite timers that are due. False if the client has no room for them.
    using Deliver = std::function<bool(ClientId, std::span<const TimerId>)>;

    struct Totals {
        std::uint64_t served = 0;
        std::uint64_t overruns = 0;  ///< Periods that were passed over.
    };

    explicit Agenda(Deliver deliver) : deliver_(std::move(deliver)) {}

    /// False if the client has a timer with this id.
    bool add(ClientId client, TimerId id, const Timing& timing);
    void cancel(ClientId client, TimerId id);
    void remove_client(ClientId client);

    std::optional<std::int64_t> next_wake_ns() const;
    /// A client that had no room is stalled: as its timers come due they are set aside, and cause no more work.
    void serve(std::int64_t now);
    /// The client has room again.
    void resume(ClientId client, std::int64_t now);

    std::size_t size() const noexcept { return size_; }
    std::size_t size(ClientId client) const;
    const Totals& totals() const noexcept { return totals_; }

private:
    using Entry = std::tuple<std::int64_t, ClientId, TimerId>;

    struct Account {
        explicit Account(std::pmr::memory_resource* memory) : timings(memory), undelivered(memory) {}

        std::pmr::map<TimerId, Timing> timings;
        std::pmr::set<Entry> undelivered;
        bool stalled = false;
    };

    void enter(ClientId client, TimerId id, const Timing& timing);
    void withdraw(ClientId client, TimerId id, const Timing& timing);
    void deliver_all(ClientId client, Account& account, std::int64_t now);
    void settle_oldest(Account& account, std::int64_t now);

    Deliver deliver_;
    /// Serving reuses its own nodes, so it does not wait for the lock of the process's heap.
    std::pmr::unsynchronized_pool_resource memory_;
    std::map<ClientId, Account> accounts_;
    std::pmr::set<Entry> by_due_{&memory_};
    std::pmr::set<Entry> by_latest_{&memory_};
    std::vector<ClientId> to_serve_;
    std::size_t size_ = 0;
    Totals totals_;
};

}  // namespace bc635::timers
