#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "driver/card/card.hpp"

namespace bc635 {

struct EventOptions {
    std::string input = "1";      ///< 1, 2, 3 or heartbeat
    std::string edge = "rising";  ///< or falling
};

/// Each throws Error.
std::string parse_event_input(std::string_view text);
std::string parse_event_edge(std::string_view text);

/// Collects the times that the card captures on an event input, and puts the input back when it is destroyed.
/// It polls, and uses neither an interrupt nor the time latch, so a sampler may run meanwhile.
class EventWatch {
public:
    static constexpr std::size_t kMostQueued = 8192;

    /// Asks the firmware. Throws Error.
    EventWatch(Card& card, const EventOptions& options);
    ~EventWatch();
    EventWatch(const EventWatch&) = delete;
    EventWatch& operator=(const EventWatch&) = delete;

    /// Queues the capture, if there is one, and lets the card take the next. It takes a few bus accesses.
    void poll();
    /// The `events` since the last call, and how many are known to be `lost`. Throws Error if the card is gone.
    Value collect();

private:
    struct Wiring {
        Register minor, major, unlock;
        std::uint32_t lockout, sense, enable, status;
    };
    struct Capture {
        CardTime time;
        std::int64_t blind_ns;
    };

    static Wiring wiring_for(const Card& card, const std::string& input);
    TimeWords captured() noexcept;

    Card& card_;
    Transport& bus_;
    Wiring wiring_;
    bool from_heartbeat_;
    std::uint32_t control_field_;
    std::uint32_t owners_control_;
    TimeWords last_;
    std::int64_t quiet_raw_ns_ = 0;  ///< The next capture came after this.
    std::vector<Capture> queue_;
    std::uint64_t lost_ = 0;
};

}  // namespace bc635
