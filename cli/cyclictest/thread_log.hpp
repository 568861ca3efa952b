#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/views/cyclictest_text.hpp"
#include "cli/cyclictest/flags.hpp"
#include "engine/measure/thread_plan.hpp"

namespace bc635::cli {

/// The limit of -b, which all threads share.
class BreakLimit {
public:
    /// Warns if --tracemark cannot reach the trace.
    explicit BreakLimit(const CyclictestFlags& flags);

    /// For the samplers. The first sample above the limit marks and stops the user's trace, before that is overwritten.
    void offer(std::uint64_t value) noexcept;
    bool is_hit() const noexcept { return hit_.load(std::memory_order_relaxed); }

private:
    std::uint64_t above_;
    Fd marker_;
    Fd trace_switch_;
    std::atomic<bool> hit_{false};
};

/// What cyclictest prints of a thread and a Series does not hold: the latest sample, the samples' numbers, and rows of
/// one unit at any length. One sampler writes it, and one other thread reads it.
class ThreadLog final : public SampleTap {
public:
    ThreadLog(const CyclictestFlags& flags, BreakLimit& limit);

    bool see(std::int64_t latency_ns) noexcept override;

    /// Whether it has the samples of -l.
    bool is_full() const noexcept { return loops_ != 0 && count_ >= loops_; }
    double mean() const noexcept;
    /// Without rows and overflows.
    CyclictestColumn figures() const;
    /// With them, once the sampler has ended.
    CyclictestColumn whole_column() const;

    /// The lines of -v since the last call.
    std::string take_lines(std::size_t thread);
    /// The samples that have no such line, because they were not taken in time.
    std::uint64_t unprinted() const noexcept { return count_ - taken_; }

private:
    struct Line {
        std::uint64_t cycle = 0;
        std::uint64_t value = 0;
    };

    std::int64_t unit_ns_;
    std::uint64_t loops_;
    BreakLimit& limit_;

    std::atomic<std::uint64_t> count_{0};
    std::atomic<std::uint64_t> minimum_{0};
    std::atomic<std::uint64_t> maximum_{0};
    std::atomic<std::uint64_t> latest_{0};
    std::atomic<std::uint64_t> sum_{0};

    std::vector<std::uint64_t> rows_;
    std::uint64_t overflows_ = 0;
    std::vector<std::uint64_t> overflow_cycles_;

    std::vector<Line> lines_;  ///< A ring.
    std::atomic<std::uint64_t> put_{0};
    std::atomic<std::uint64_t> taken_{0};
};

}  // namespace bc635::cli
