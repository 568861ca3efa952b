// The card's time as a function of the reference time, and back.
#pragma once

#include <cstdint>

namespace bc635::model {

/// An oscillator that drifts but never steps, and the card's time, which is the oscillator's plus every step so far.
class CardClock {
public:
    explicit CardClock(std::int64_t reference_ns) : anchor_reference_ns_(reference_ns), anchor_ns_(reference_ns) {}

    [[nodiscard]] std::int64_t time_at(std::int64_t reference_ns) const;

    /// The first reference time at which the card's time is at least this.
    [[nodiscard]] std::int64_t reference_at(std::int64_t time_ns) const;

    /// The sum of all steps: the card's time less the oscillator's.
    [[nodiscard]] std::int64_t stepped_ns() const { return stepped_ns_; }

    void set_drift(std::int64_t reference_ns, double ppm);
    void step(std::int64_t step_ns);

private:
    static constexpr std::int64_t kNominalRate = 1'000'000'000'000;

    std::int64_t anchor_reference_ns_;
    std::int64_t anchor_ns_;
    std::int64_t rate_ = kNominalRate;
    std::int64_t stepped_ns_ = 0;
};

}  // namespace bc635::model
