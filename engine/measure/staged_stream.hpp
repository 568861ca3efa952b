#pragma once

#include <array>
#include <optional>

#include "engine/measure/timer_stream.hpp"
#include "engine/perf/event.hpp"

namespace bc635 {

/// Finds one alarm's stages `irq` and `thread` in the records of kWakeups and kSwitches since the alarm before.
/// Whatever they say, due <= irq <= thread <= seen.
class StageFinder {
public:
    /// If the sampler `waited` from before the due time, a wake-up without a record is a lost one.
    StageFinder(std::int64_t due_ns, std::int64_t seen_ns, bool waited) noexcept
        : due_ns_(due_ns), seen_ns_(seen_ns), waited_(waited) {}

    void see(const PerfRecord& record) noexcept;
    std::array<Sighting, 2> sightings() const noexcept;

private:
    std::int64_t due_ns_;
    std::int64_t seen_ns_;
    bool waited_;
    Sighting irq_;
    Sighting thread_;
    bool woken_ = false;  ///< Only the first wake-up can be the timer's. A later one is by SIGCONT or for a page.
};

/// The host's timer, in the stages irq, thread and user. The sampler reads its own ring, after it has taken its time.
class StagedStream final : public TimerStream<SystemClocks> {
public:
    /// Throws Error.
    StagedStream(int cpu, std::int64_t period_ns, std::optional<std::int64_t> phase_ns);

    void start(Recorder& recorder) noexcept override;
    void serve_next(Recorder& recorder) noexcept override;

private:
    void account(Recorder& recorder, std::int64_t latency_ns, std::uint64_t passed, std::int64_t now) noexcept override;

    PerfRequest request_;
    std::string name_ = request_.sampler_name();
    PerfEvent events_;
    std::int64_t wait_began_ns_ = 0;
};

}  // namespace bc635
