#include "engine/probes/noise_loop.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/measure/timer_stream.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kGapRingSize = 1U << 14;
constexpr std::size_t kSpinRingSize = 1U << 8;

}  // namespace

std::int64_t quickest_pass_ns(const ProbeCounter& counter) {
    constexpr int kPasses = 64;
    const auto read = [&] { return counter.kind == CounterKind::kCpu ? unordered_cpu_ticks() : portable_ticks(); };
    std::uint64_t quickest = std::numeric_limits<std::uint64_t>::max();
    for (int attempt = 0; attempt < 32; ++attempt) {
        const std::uint64_t first = read();
        std::uint64_t last = first;
        for (int pass = 0; pass < kPasses; ++pass) {
            last = std::max(last, read());
        }
        quickest = std::min(quickest, last - first);
    }
    return counter.to_ns(quickest) / kPasses;
}

NoiseLoop::NoiseLoop(ProbeCounter counter, SpinPace pace, std::int64_t pass_ns, std::int64_t threshold_ns)
    : counter_(counter),
      pace_(pace),
      pass_ns_(pass_ns),
      longest_pass_ticks_(counter.to_ticks(pass_ns + threshold_ns + counter.resolution_ns())),
      gaps_(kGapRingSize),
      spins_(kSpinRingSize) {}

/// The plan owes nothing to what happens: a spin that starts late still ends on time. So a disturbance that a rest
/// hides is made up for, on average, by one that draws a spin out. The lengths vary, to keep in step with nothing.
void NoiseLoop::run(std::int64_t duration_ns, const std::atomic<bool>& stopping) noexcept {
    constexpr double kGoldenRatio = 0.6180339887;
    std::int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    const std::int64_t end_ns = start_ns + duration_ns;
    for (double variation = 0; start_ns < end_ns && !stopping.load(std::memory_order_relaxed);) {
        if (!SystemClocks{}.sleep_until(start_ns)) {
            continue;
        }
        variation = std::fmod(variation + kGoldenRatio, 1);
        const auto length_ns = static_cast<std::int64_t>(pace_.longest_spin_ns * (1 + variation) / 2);
        spin_until(std::min(start_ns + length_ns, end_ns));
        start_ns += length_ns + pace_.rest_after(length_ns);
    }
}

NoiseLoop::Anchor NoiseLoop::anchor() const noexcept {
    Anchor best;
    std::uint64_t narrowest = std::numeric_limits<std::uint64_t>::max();
    for (int attempt = 0; attempt < 3; ++attempt) {
        const std::uint64_t before = counter_.now();
        const std::int64_t ns = now_ns(CLOCK_MONOTONIC);
        if (const std::uint64_t width = counter_.now() - before; width < narrowest) {
            narrowest = width;
            best = {before + width / 2, ns};
        }
    }
    return best;
}

template <typename ReadTicks>
void NoiseLoop::watch_counter(RawSpin& spin, std::uint64_t length, ReadTicks read) noexcept {
    RawGap* const gaps = gaps_.data();
    const std::uint64_t full = gaps_read_.load(std::memory_order_acquire) + kGapRingSize;
    const std::int64_t longest_pass = longest_pass_ticks_;
    std::uint64_t written = gaps_written_;
    std::uint64_t passes = 0;
    const std::uint64_t first = read();
    std::uint64_t last = first;
    // The difference is unsigned, so that a counter that jumps back ends the spin too.
    for (; last - first < length && written != full; ++passes) {
        const std::uint64_t now = read();
        if (static_cast<std::int64_t>(now - last) > longest_pass) [[unlikely]] {
            gaps[written++ % kGapRingSize] = {last, now};
        }
        last = now;
    }
    spin.extent = {first, last};
    spin.passes = passes;
    spin.gaps_end = gaps_written_ = written;
}

void NoiseLoop::spin_until(std::int64_t end_ns) noexcept {
    RawSpin spin{.before = anchor()};
    const std::uint64_t index = spins_written_.load(std::memory_order_relaxed);
    if (spin.before.ns >= end_ns || index - spins_read_.load(std::memory_order_acquire) == kSpinRingSize) {
        return;
    }
    const std::uint64_t length = counter_.to_ticks(end_ns - spin.before.ns);
    if (counter_.kind == CounterKind::kCpu) {
        watch_counter(spin, length, [] { return unordered_cpu_ticks(); });
    } else {
        watch_counter(spin, length, [] { return portable_ticks(); });
    }
    spin.after = anchor();
    spins_[index % kSpinRingSize] = spin;
    spins_written_.store(index + 1, std::memory_order_release);
}

/// Between its own two anchors, since NTP slews the clock that traces go by. A spin across a suspend is left empty.
NoiseSpin NoiseLoop::in_nanoseconds(const RawSpin& raw) const {
    const double ns_per_tick =
        static_cast<double>(raw.after.ns - raw.before.ns) / static_cast<double>(raw.after.ticks - raw.before.ticks);
    constexpr double kMostSlew = 0.15;
    if (!(std::abs(ns_per_tick / counter_.ns_per_tick - 1) < kMostSlew)) {
        return {raw.after.ns, raw.after.ns};
    }
    const auto time_of = [&](std::uint64_t ticks) -> std::int64_t {
        return raw.before.ns + std::llround(static_cast<std::int64_t>(ticks - raw.before.ticks) * ns_per_tick);
    };
    NoiseSpin spin{time_of(raw.extent.from), time_of(raw.extent.to), raw.passes};
    for (std::uint64_t index = gaps_read_; index < raw.gaps_end; ++index) {
        const RawGap& gap = gaps_[index % kGapRingSize];
        spin.gaps.push_back({time_of(gap.from), time_of(gap.to) - pass_ns_});
    }
    return spin;
}

std::vector<NoiseSpin> NoiseLoop::collect() {
    std::vector<NoiseSpin> spins;
    for (const std::uint64_t written = spins_written_; spins_read_ < written; ++spins_read_) {
        const RawSpin& raw = spins_[spins_read_ % kSpinRingSize];
        spins.push_back(in_nanoseconds(raw));
        gaps_read_ = raw.gaps_end;
    }
    return spins;
}

std::vector<std::span<const std::byte>> NoiseLoop::memory() const {
    return {std::as_bytes(std::span(this, 1)), std::as_bytes(std::span(gaps_)), std::as_bytes(std::span(spins_))};
}

}  // namespace bc635
