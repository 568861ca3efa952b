#pragma once

#include <bc635/value.hpp>

#include <optional>
#include <string>
#include <vector>

#include "driver/alarm/plan.hpp"
#include "driver/card/card.hpp"
#include "driver/control/settings.hpp"
#include "driver/control/time_report.hpp"

namespace bc635 {

/// Reads and changes a card's settings by name. Every call may wait for the firmware, and throws Error.
class CardController {
public:
    /// With `running`, a sampler is serving that alarm: the controller then never latches, and refuses any change
    /// that would disturb it.
    explicit CardController(Card& card, std::optional<AlarmKind> running = {}, WallClock wall = host_wall_ns)
        : card_(card), running_(running), wall_(std::move(wall)) {}

    /// What the card is, and which reference it follows.
    Value info();
    /// Under `settings`, each one's `name`, `value`, `values` and `help`; a `note` says why a value is null.
    /// With no names, all that this card has.
    Value get(const std::vector<std::string>& names);
    /// Takes NAME=VALUE in order, after checking them all. Under `changes`, each one's `name`, `before`, `value` and
    /// `outcome`: "changed", "unchanged", or "sent" where the card cannot confirm it.
    Value set(const std::vector<std::string>& assignments);

private:
    std::optional<std::string> why_absent(const CardSetting& setting) const;
    std::optional<Bytes> read_payload(const CardSetting& setting);
    std::optional<std::string> read(const CardSetting& setting);
    Value describe_setting(const CardSetting& setting);

    Assignment prepare(const std::string& text);
    void refuse_disturbance(const Assignment& wanted);
    void check_jam_sync(const Assignment& wanted);
    void send(const Assignment& wanted);
    Value write(const Assignment& wanted);
    Value write_time(const Assignment& wanted);

    Card& card_;
    std::optional<AlarmKind> running_;
    WallClock wall_;
};

/// Applies configured settings. While a sampler runs, the time is left out, since setting it takes the latch.
void apply_standing_settings(Card& card, std::vector<std::string> assignments, bool sampler_runs);

}  // namespace bc635
