#pragma once

#include <atomic>

#include "engine/measure/source.hpp"
#include "engine/ptp/pulse_port.hpp"

namespace bc635 {

enum class PulseState : std::uint8_t { kMeasuring, kSilent, kGone };

/// What the sampler tells the source's owner.
struct PulseHealth {
    std::atomic<PulseState> state{PulseState::kMeasuring};
    std::atomic<std::uint64_t> faults{0};
    std::atomic<std::uint64_t> resumptions{0};
    std::atomic<std::uint64_t> lost{0};       ///< Single pulses that never came, or came over a second late.
    std::atomic<std::uint64_t> late_runs{0};  ///< Of two or more pulses in a row that were not prompt.
    std::atomic<bool> in_late_run{false};
    std::atomic<std::uint64_t> steps{0};          ///< Of either clock.
    std::atomic<std::int64_t> uncertainty_ns{0};  ///< The largest of any sample.
};

/// A PTP clock's pulse per second, as the stages `irq` and `user`. The kernel stamps a pulse with the host's time; a
/// reading of the clock just afterwards turns that into the clock's own, in which the pulse was due on the second.
class PulseStream final : public AlarmStream {
public:
    /// `known` is any earlier reading.
    PulseStream(PulsePort& port, const PtpReading& known, PulseHealth& health) noexcept
        : port_(port), health_(health), last_(known) {}

    void start(Recorder& recorder) noexcept override;
    void serve_next(Recorder& recorder) noexcept override;

private:
    bool accept(bool pulsed, Recorder& recorder) noexcept;
    std::optional<std::int64_t> find_step(const PtpReading& reading) noexcept;
    void serve_pulse(const FetchedPulse& fetched, std::uint32_t pulses, bool slept_through,
                     Recorder& recorder) noexcept;
    void note_lateness(std::int64_t late_ns) noexcept;
    void note_silence(std::int64_t clock_ns, Recorder& recorder) noexcept;
    void give_up_through(std::int64_t clock_ns, Recorder& recorder, Loss why = Loss::kFault) noexcept;
    void enter(PulseState state, Recorder& recorder) noexcept;
    void expect_next(Recorder& recorder) noexcept;

    std::int64_t clock_at_real(std::int64_t real_ns) const noexcept;
    std::int64_t clock_at_raw(std::int64_t raw_ns) const noexcept;
    std::int64_t raw_at_clock(std::int64_t clock_ns) const noexcept;
    std::int64_t deadline_raw_ns() const noexcept;

    PulsePort& port_;
    PulseHealth& health_;
    PtpReading last_;
    HostMoment last_host_;
    double gain_ = 0;          ///< On the raw clock, before the last reading.
    double real_rate_ = 1;     ///< Against CLOCK_REALTIME.
    double seen_gain_ = 0;     ///< As `gain_`, but also where that was taken for a step.
    std::int64_t due_ns_ = 0;  ///< The oldest second that is not accounted for.
    std::uint32_t sequence_ = 0;
    bool was_late_ = false;
    bool overdue_ = false;  ///< This thread has looked for that second's pulse in vain.
    PulseState state_ = PulseState::kMeasuring;
};

}  // namespace bc635
