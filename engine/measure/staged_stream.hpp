#pragma once

#include <array>
#include <optional>

#include "engine/measure/timer_stream.hpp"
#include "engine/perf/event.hpp"

namespace bc635 {

/// Finds one alarm's stages `irq` and `thread` in the records of PerfKind::kWakeups since the alarm before.
/// Whatever they say, due <= irq <= thread <= seen.
class StageFinder {
public:
    StageFinder(std::int64_t due_ns, std::int64_t seen_ns) noexcept : due_ns_(due_ns), seen_ns_(seen_ns) {}

    void see(const PerfRecord& record) noexcept;
    std::array<Sighting, 2> sightings() const noexcept { return {irq_, thread_}; }

private:
    std::int64_t due_ns_;
    std::int64_t seen_ns_;
    Sighting irq_;
    Sighting thread_;
    bool is_out_ = false;
    bool is_asleep_ = false;
    bool wait_ended_ = false;  ///< Only the first wait is for the timer. A later one is for SIGCONT or a page.
};

/// The host's timer, in the stages irq, thread and user. The sampler reads its own ring, after it has taken its time.
class StagedStream final : public TimerStream<SystemClocks> {
public:
    StagedStream(int cpu, std::int64_t period_ns, std::optional<std::int64_t> phase_ns)
        : TimerStream({}, period_ns, phase_ns), cpu_(cpu) {}

    void bind(pid_t thread) override;
    void serve_next(Recorder& recorder) noexcept override;

private:
    void account(Recorder& recorder, std::int64_t latency_ns, std::uint64_t passed, std::int64_t now) noexcept override;

    int cpu_;
    std::unique_ptr<PerfEvent> wakeups_;
    bool accounted_ = false;  ///< Otherwise the ring holds a wait that brought no alarm.
};

}  // namespace bc635
