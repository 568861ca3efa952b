#pragma once

#include <optional>
#include <string>

#include "daemon/clock/clock_options.hpp"
#include "daemon/measuring/measuring.hpp"
#include "daemon/service/service.hpp"
#include "driver/clock/card_tracker.hpp"
#include "driver/sources/card_source.hpp"
#include "engine/clock/host_tracker.hpp"
#include "engine/clock/page_writer.hpp"

namespace bc635::daemon {

/// Keeps the clock page, from the sampler's readings of the card or else from the host's clock. It never latches.
class ClockService final : public Service {
public:
    ClockService(const Facilities& facilities, Measuring& measuring, const ClockOptions& options);

    const ClockModel& model() const noexcept { return model_; }
    /// False while the way from the card's registers to UTC rests on a guess.
    bool scale_is_sure() const noexcept { return scale_is_sure_; }

    void reconfigure(const ClockOptions& options);

    void add_status(Value& status) override;
    void stop() override;

private:
    void follow(AlarmSource& source);
    void update_model();
    void publish();
    void tick();
    void ask_firmware();

    Worker& worker_;
    const Path& run_folder_;
    CardSource* card_source_ = nullptr;
    Value followed_;  ///< What tells one clock from another.
    bool portable_;
    std::optional<CardTracker> card_;
    std::optional<HostTracker> host_;
    ClockModel model_;
    bool scale_is_sure_ = true;
    std::optional<PageWriter> page_;
    CounterKind counter_ = CounterKind::kPortable;
    std::optional<std::string> page_error_;
    std::int64_t next_facts_raw_ns_ = 0;
    std::int64_t next_counter_check_raw_ns_ = 0;
    Timer ticking_;
};

}  // namespace bc635::daemon
