#pragma once

#include <optional>
#include <string>

#include "daemon/service/service.hpp"
#include "engine/clock/named_offset.hpp"
#include "engine/clock/page_writer.hpp"
#include "engine/measure/source.hpp"

namespace bc635::daemon {

struct ClockOptions {
    bool portable_clock = false;
    Path chrony_sock;  ///< Empty if chrony is not fed.
    bool allow_simulated_time = false;
};

/// Keeps the clock page, from the clock of one measurement's source.
class ClockService final : public Service {
public:
    ClockService(const Facilities& facilities, const ClockOptions& options);

    const ClockModel& model() const noexcept { return model_; }
    /// How far the card is ahead of the host, now. Nothing without a card that gives readings.
    std::optional<std::int64_t> host_offset_ns() const;
    std::optional<NamedOffset> named_offset() const;
    /// False while the way from the card's registers to UTC rests on a guess.
    bool scale_is_sure() const noexcept { return tracker_ && tracker_->scale_is_sure(); }

    /// Until `let_go`, which must come before the source is destroyed. The page then goes stale by itself.
    void follow(AlarmSource& source);
    void let_go() { ticking_.cancel(); }
    void reconfigure(const ClockOptions& options);

    void add_status(Value& status) override;
    void stop() override;

private:
    std::int64_t lead_ns() const { return reference_offset_ns_ + (tracker_ ? tracker_->guessed_lead_ns() : 0); }
    void publish();
    void tick();

    const Path& run_folder_;
    Value followed_;  ///< What tells one clock from another.
    bool portable_;
    std::unique_ptr<ClockTracker> tracker_;
    ClockModel model_;
    std::int64_t reference_offset_ns_ = 0;
    std::string logged_advice_;
    std::optional<PageWriter> page_;
    CounterKind counter_ = CounterKind::kPortable;
    std::optional<std::string> page_error_;
    std::int64_t next_counter_check_raw_ns_ = 0;
    Timer ticking_;
};

}  // namespace bc635::daemon
