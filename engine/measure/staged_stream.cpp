#include "engine/measure/staged_stream.hpp"

#include "libbc635/base/errors.hpp"

namespace bc635 {

void StageFinder::see(const PerfRecord& record) noexcept {
    if (record.type == PERF_RECORD_LOST) {
        irq_.record_lost = thread_.record_lost = wait_ended_ = true;
        return;
    }
    const auto time_ns = static_cast<std::int64_t>(record.words.back());
    if (time_ns > seen_ns_) {
        return;
    }
    const std::int64_t latency_ns = time_ns - due_ns_;
    if (record.type == PERF_RECORD_SWITCH && (record.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) {
        is_out_ = true;
        is_asleep_ = (record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) == 0;
    } else if (record.type == PERF_RECORD_SWITCH) {
        is_out_ = false;
        // It was woken unseen, as by a timer that the kernel moved to another CPU.
        if (is_asleep_ && !std::exchange(wait_ended_, true)) {
            irq_.record_lost = true;
        }
        if (!thread_.latency_ns && !thread_.record_lost && latency_ns >= irq_.latency_ns.value_or(0)) {
            thread_.latency_ns = latency_ns;
        }
    } else if (record.type == PERF_RECORD_SAMPLE && is_out_ && !std::exchange(wait_ended_, true) && latency_ns >= 0) {
        // While it is in, a sample is of some other task that an interrupt woke.
        irq_.latency_ns = latency_ns;
        thread_.latency_ns.reset();
    }
}

void StagedStream::bind(pid_t thread) {
    // An alarm takes 48 bytes. The rest is to make the interrupt that comes with each lap rare.
    constexpr std::size_t kRingBytes = 256 << 10;
    wakeups_ = std::make_unique<PerfEvent>(PerfRequest{PerfKind::kWakeups, cpu_, thread}, kRingBytes);
    if (!wakeups_->enable()) {
        throw environment_error("cannot enable the perf event for the stages on CPU {}: {}", cpu_, errno_text());
    }
}

void StagedStream::serve_next(Recorder& recorder) noexcept {
    while (!accounted_ && wakeups_->next()) {
    }
    accounted_ = false;
    TimerStream::serve_next(recorder);
}

void StagedStream::account(Recorder& recorder, std::int64_t latency_ns, std::uint64_t passed,
                           std::int64_t now) noexcept {
    StageFinder finder(now - latency_ns, now);
    while (const std::optional<PerfRecord> record = wakeups_->next()) {
        finder.see(*record);
    }
    const std::array earlier = finder.sightings();
    recorder.sample(earlier.size(), latency_ns, passed, {CLOCK_MONOTONIC, now}, earlier);
    accounted_ = true;
}

}  // namespace bc635
