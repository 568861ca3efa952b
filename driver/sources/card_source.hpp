#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/alarm/alarm.hpp"
#include "driver/alarm/card_stream.hpp"
#include "driver/card/card.hpp"
#include "driver/sources/card_desk.hpp"
#include "engine/measure/options.hpp"
#include "engine/measure/source.hpp"

namespace bc635 {

/// A card's alarms, by any transport.
class CardSource final : public AlarmSource {
public:
    /// Programs and checks the alarm. Throws Error.
    CardSource(std::unique_ptr<Transport> transport, const MeasureOptions& options);

    const SourceInfo& info() const override { return info_; }
    std::unique_ptr<AlarmStream> open_stream(int cpu) override;
    Value conditions() override;
    std::vector<std::string> warnings() override;
    Value status() override;
    std::optional<std::string> advice() override;
    std::optional<std::string> failure() override;
    void put_back() noexcept override;
    std::unique_ptr<ClockTracker> track_clock() override;
    /// A card that comes back from a fault may have lost its settings, and the sampler may not send commands.
    Errand upkeep() override;
    std::optional<Errand> answer(const Value& request) override { return desk_.answer(request); }
    bool poll() override { return desk_.poll(); }

    /// Its mailbox may be used while the sampler runs; its latch may not.
    Card& card() noexcept { return card_; }
    const AlarmPlan& plan() const noexcept { return alarm_->plan(); }
    /// Any thread may read it.
    const CardHealth& health() const noexcept { return health_; }

private:
    class SampledClock;

    std::unique_ptr<Alarm> set_up_alarm(const MeasureOptions& options);
    std::optional<std::string> recover();
    Errand read_facts();
    /// What is known of the last fault of this kind.
    std::optional<std::string> explain(CardState fault);

    Card card_;
    std::vector<std::string> card_settings_;
    std::vector<std::string> warnings_;
    std::unique_ptr<Alarm> alarm_;
    int priority_;
    SourceInfo info_;
    CardHealth health_;
    CardDesk desk_{card_, plan().kind, health_};

    bool ended_ = false;
    bool in_upkeep_ = false;
    // While that is so, these three belong to the errand.
    std::uint64_t recovered_upsets_ = 0;
    std::uint64_t configured_faults_ = 0;
    std::int64_t next_recovery_raw_ns_ = 0;

    std::optional<std::string> recovery_error_;
    std::optional<std::string> put_back_failure_;
    std::int64_t next_facts_raw_ns_ = kUnbounded;  ///< They are read only for a tracker.
    std::optional<ReferenceFacts> fresh_facts_;
};

}  // namespace bc635
