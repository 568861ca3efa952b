#include "engine/timers/agenda.hpp"

#include <array>

namespace bc635::timers {

bool Agenda::add(ClientId client, TimerId id, const Timing& timing) {
    if (!accounts_.try_emplace(client, &memory_).first->second.timings.emplace(id, timing).second) {
        return false;
    }
    ++size_;
    enter(client, id, timing);
    return true;
}

void Agenda::cancel(ClientId client, TimerId id) {
    const auto found = accounts_.find(client);
    if (found == accounts_.end()) {
        return;
    }
    Account& account = found->second;
    if (const auto timer = account.timings.find(id); timer != account.timings.end()) {
        withdraw(client, id, timer->second);
        account.undelivered.erase({timer->second.due_ns, client, id});
        account.timings.erase(timer);
        --size_;
    }
}

void Agenda::remove_client(ClientId client) {
    if (const auto found = accounts_.find(client); found != accounts_.end()) {
        for (const auto& [id, timing] : found->second.timings) {
            withdraw(client, id, timing);
        }
        size_ -= found->second.timings.size();
        accounts_.erase(found);
    }
}

std::size_t Agenda::size(ClientId client) const {
    const auto found = accounts_.find(client);
    return found == accounts_.end() ? 0 : found->second.timings.size();
}

std::optional<std::int64_t> Agenda::next_wake_ns() const {
    return by_latest_.empty() ? std::nullopt : std::optional(std::get<0>(*by_latest_.begin()));
}

void Agenda::serve(std::int64_t now) {
    to_serve_.clear();
    while (!by_due_.empty() && std::get<0>(*by_due_.begin()) <= now) {
        const auto [due_ns, client, id] = *by_due_.begin();
        Account& account = accounts_.at(client);
        if (account.undelivered.empty() && !account.stalled) {
            to_serve_.push_back(client);
        }
        withdraw(client, id, account.timings.at(id));
        account.undelivered.emplace(due_ns, client, id);
    }
    for (const ClientId client : to_serve_) {
        deliver_all(client, accounts_.at(client), now);
    }
}

void Agenda::resume(ClientId client, std::int64_t now) {
    if (const auto found = accounts_.find(client); found != accounts_.end()) {
        found->second.stalled = false;
        deliver_all(client, found->second, now);
    }
}

void Agenda::enter(ClientId client, TimerId id, const Timing& timing) {
    by_due_.emplace(timing.due_ns, client, id);
    by_latest_.emplace(timing.latest_ns(), client, id);
}

void Agenda::withdraw(ClientId client, TimerId id, const Timing& timing) {
    by_due_.erase({timing.due_ns, client, id});
    by_latest_.erase({timing.latest_ns(), client, id});
}

void Agenda::deliver_all(ClientId client, Account& account, std::int64_t now) {
    std::array<TimerId, kIdsPerWrite> ids;
    while (!account.undelivered.empty()) {
        std::size_t count = 0;
        for (auto entry = account.undelivered.begin(); entry != account.undelivered.end() && count < ids.size();
             ++entry) {
            ids[count++] = std::get<2>(*entry);
        }
        if (!deliver_(client, std::span(ids).first(count))) {
            account.stalled = true;
            return;
        }
        for (; count > 0; --count) {
            settle_oldest(account, now);
        }
    }
}

void Agenda::settle_oldest(Account& account, std::int64_t now) {
    const auto [due_ns, client, id] = *account.undelivered.begin();
    account.undelivered.erase(account.undelivered.begin());
    Timing& timing = account.timings.at(id);
    ++totals_.served;
    totals_.overruns += timing.advance(now);
    if (timing.period_ns > 0) {
        enter(client, id, timing);
    } else {
        account.timings.erase(id);
        --size_;
    }
}

}  // namespace bc635::timers
