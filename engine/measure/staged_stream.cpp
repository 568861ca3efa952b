#include "engine/measure/staged_stream.hpp"

#include <sys/prctl.h>

#include <random>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

/// An alarm takes 40 bytes. The rest is to make the interrupt that comes with each lap rare.
constexpr std::size_t kStageRingBytes = 256 << 10;

}  // namespace

void StageFinder::see(const PerfRecord& record) noexcept {
    if (record.type == PERF_RECORD_LOST) {
        irq_.record_lost = thread_.record_lost = woken_ = true;
    }
    if (record.type != PERF_RECORD_SAMPLE || static_cast<std::int64_t>(record.words[0]) > seen_ns_) {
        return;
    }
    const std::int64_t latency_ns = static_cast<std::int64_t>(record.words[0]) - due_ns_;
    if (record.words.size() == 1) {
        if (!std::exchange(woken_, true) && latency_ns >= 0) {
            irq_.latency_ns = latency_ns;
            thread_.latency_ns.reset();
        }
    } else if (!thread_.latency_ns && !thread_.record_lost && latency_ns >= irq_.latency_ns.value_or(0)) {
        thread_.latency_ns = latency_ns;
    }
}

std::array<Sighting, 2> StageFinder::sightings() const noexcept {
    const bool unseen = waited_ && !woken_;
    return {Sighting{irq_.latency_ns, irq_.record_lost || unseen},
            Sighting{thread_.latency_ns, thread_.record_lost || unseen}};
}

StagedStream::StagedStream(int cpu, std::int64_t period_ns, std::optional<std::int64_t> phase_ns)
    : TimerStream({}, period_ns, phase_ns),
      request_{PerfKind::kWakeups, cpu, std::random_device()()},
      events_(request_, kStageRingBytes) {
    events_.share_ring({PerfKind::kSwitches, cpu, request_.tag});
    if (!events_.enable()) {
        throw environment_error("cannot enable the perf event for the stages on CPU {}: {}", cpu, errno_text());
    }
}

void StagedStream::start(Recorder& recorder) noexcept {
    prctl(PR_SET_NAME, name_.c_str());
    TimerStream::start(recorder);
}

void StagedStream::serve_next(Recorder& recorder) noexcept {
    wait_began_ns_ = now_ns(CLOCK_MONOTONIC);
    TimerStream::serve_next(recorder);
}

void StagedStream::account(Recorder& recorder, std::int64_t latency_ns, std::uint64_t passed,
                           std::int64_t now) noexcept {
    StageFinder finder(now - latency_ns, now, wait_began_ns_ < now - latency_ns);
    while (const std::optional<PerfRecord> record = events_.next()) {
        finder.see(*record);
    }
    const std::array earlier = finder.sightings();
    recorder.sample(earlier.size(), latency_ns, passed, {CLOCK_MONOTONIC, now}, earlier);
}

}  // namespace bc635
