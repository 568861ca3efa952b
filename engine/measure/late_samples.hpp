#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "engine/trace/tripwire.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// A reading of one of the host's clocks.
struct Moment {
    clockid_t clock = CLOCK_MONOTONIC;
    std::int64_t ns = 0;
};

struct LateSample {
    std::size_t stage = 0;
    std::int64_t latency_ns = 0;
    std::int64_t monotonic_ns = 0;  ///< When it was taken.
    std::int64_t unix_ns = 0;
};

/// Carries the samples above a threshold from one sampler thread, which never waits, to one reader at a time.
class LateSamples {
public:
    static constexpr std::size_t kRoom = 4096;

    struct Taken {
        std::vector<LateSample> samples;
        std::uint64_t dropped = 0;  ///< Those that found no room.
    };

    explicit LateSamples(std::int64_t threshold_ns) noexcept : threshold_ns_(threshold_ns) {}

    void set_threshold(std::int64_t threshold_ns) noexcept { threshold_ns_ = threshold_ns; }
    /// It sees the samples above the threshold. Set it before the sampler starts, and keep it until that has ended.
    void set_tripwire(Tripwire* tripwire) noexcept { tripwire_ = tripwire; }
    bool tripped() const noexcept { return tripwire_ != nullptr && tripwire_->tripped_ns() != kUnbounded; }

    void offer(std::size_t stage, std::int64_t latency_ns, Moment taken) noexcept {
        if (stage == wanted_stage_.load(std::memory_order_acquire)) {
            any_ = {stage, latency_ns, on_clock(CLOCK_MONOTONIC, taken)};
            wanted_stage_.store(kAnyIsReady, std::memory_order_release);
        }
        if (latency_ns <= threshold_ns_.load(std::memory_order_relaxed)) {
            return;
        }
        if (tripwire_ != nullptr) {
            tripwire_->offer(latency_ns);
        }
        const std::uint64_t head = head_.load(std::memory_order_relaxed);
        if (head - tail_.load(std::memory_order_acquire) == kRoom) {
            ++dropped_;
            return;
        }
        ring_[head % kRoom] = {stage, latency_ns, on_clock(CLOCK_MONOTONIC, taken), on_clock(CLOCK_REALTIME, taken)};
        head_.store(head + 1, std::memory_order_release);
    }

    Taken take() {
        Taken taken{.dropped = dropped_.exchange(0)};
        const std::uint64_t head = head_.load(std::memory_order_acquire);
        for (std::uint64_t next = tail_.load(std::memory_order_relaxed); next != head; ++next) {
            taken.samples.push_back(ring_[next % kRoom]);
        }
        // The threshold may have risen since.
        std::erase_if(taken.samples, [this](const LateSample& one) { return one.latency_ns <= threshold_ns_; });
        tail_.store(head, std::memory_order_release);
        return taken;
    }

    /// The stage's first sample since the last call that gave one, whether it was late or not.
    std::optional<LateSample> take_any(std::size_t stage) noexcept {
        if (const std::size_t state = wanted_stage_.load(std::memory_order_acquire); state != stage) {
            const auto sample = state == kAnyIsReady ? std::optional(any_) : std::nullopt;
            wanted_stage_.store(stage, std::memory_order_release);
            return sample;
        }
        return std::nullopt;
    }

private:
    static constexpr std::size_t kNoneIsWanted = SIZE_MAX;
    static constexpr std::size_t kAnyIsReady = SIZE_MAX - 1;

    /// A delay between two readings only ever lowers the offset that they give, so the higher of two is the better.
    static std::int64_t on_clock(clockid_t clock, Moment moment) noexcept {
        const auto offset_ns = [&] {
            const std::int64_t wanted_ns = now_ns(clock);
            return wanted_ns - now_ns(moment.clock);
        };
        return moment.ns + (clock == moment.clock ? 0 : std::max(offset_ns(), offset_ns()));
    }

    std::atomic<std::int64_t> threshold_ns_;
    Tripwire* tripwire_ = nullptr;
    std::atomic<std::size_t> wanted_stage_{kNoneIsWanted};
    LateSample any_;
    std::array<LateSample, kRoom> ring_{};
    std::atomic<std::uint64_t> head_{0};
    std::atomic<std::uint64_t> tail_{0};
    std::atomic<std::uint64_t> dropped_{0};
};

}  // namespace bc635
