#include "cli/cyclictest/thread_log.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>

#include "cli/common/terminal.hpp"
#include "engine/system/tracefs_root.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::cli {
namespace {

/// Three seconds of them, at an interval of 100 us.
constexpr std::size_t kWaitingLines = 32'768;

}  // namespace

BreakLimit::BreakLimit(const CyclictestFlags& flags) : above_(flags.break_above) {
    if (!flags.marks_trace || above_ == 0) {
        return;
    }
    try {
        const Fd root = open_tracefs();
        for (const auto& [file, name] :
             {std::pair(&marker_, "trace_marker"), std::pair(&trace_switch_, "tracing_on")}) {
            if (*file = Fd(openat(root.get(), name, O_WRONLY | O_CLOEXEC)); !*file) {
                throw environment_error("cannot write {}/{}: {}. Run as root", kTracefsMountPoint, name, errno_text());
            }
        }
    } catch (const Error& error) {
        warn(fmt::format("--tracemark will not mark or stop the trace: {}", error.what()));
    }
}

void BreakLimit::offer(std::uint64_t value) noexcept {
    if (above_ != 0 && value > above_ && !hit_.exchange(true) && trace_switch_) {
        std::array<char, 80> mark;
        std::snprintf(mark.data(), mark.size(), "hit latency threshold (%" PRIu64 " > %" PRIu64 ")", value, above_);
        write_all(marker_.get(), mark.data());
        write_all(trace_switch_.get(), "0\n");
    }
}

ThreadLog::ThreadLog(const CyclictestFlags& flags, BreakLimit& limit)
    : unit_ns_(flags.unit_ns()),
      loops_(flags.loops),
      limit_(limit),
      rows_(flags.rows),
      overflow_cycles_(flags.rows),
      lines_(flags.verbose ? kWaitingLines : 0) {}

bool ThreadLog::see(std::int64_t latency_ns) noexcept {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const std::uint64_t value = std::max<std::int64_t>(latency_ns, 0) / unit_ns_;
    limit_.offer(value);
    const std::uint64_t cycle = count_.load(kRelaxed);
    minimum_.store(cycle == 0 ? value : std::min(minimum_.load(kRelaxed), value), kRelaxed);
    maximum_.store(std::max(maximum_.load(kRelaxed), value), kRelaxed);
    latest_.store(value, kRelaxed);
    sum_.store(sum_.load(kRelaxed) + value, kRelaxed);
    if (value < rows_.size()) {
        ++rows_[value];
    } else if (++overflows_ <= overflow_cycles_.size()) {
        overflow_cycles_[overflows_ - 1] = cycle;
    }
    if (const std::uint64_t put = put_.load(kRelaxed); put - taken_.load(std::memory_order_acquire) < lines_.size()) {
        lines_[put % kWaitingLines] = {cycle, value};
        put_.store(put + 1, std::memory_order_release);
    }
    count_.store(cycle + 1, std::memory_order_release);
    return !is_full() && !limit_.is_hit();
}

double ThreadLog::mean() const noexcept {
    const std::uint64_t count = count_;
    return count == 0 ? 0 : static_cast<double>(sum_) / static_cast<double>(count);
}

CyclictestColumn ThreadLog::figures() const {
    if (count_ == 0) {
        return {};
    }
    return {count_, minimum_, latest_, static_cast<std::uint64_t>(mean()), maximum_};
}

CyclictestColumn ThreadLog::whole_column() const {
    CyclictestColumn column = figures();
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (rows_[row] != 0) {
            column.rows.emplace(row, rows_[row]);
        }
    }
    column.overflows = overflows_;
    column.overflow_cycles = overflow_cycles_;
    column.overflow_cycles.resize(std::min<std::uint64_t>(overflows_, overflow_cycles_.size()));
    return column;
}

std::string ThreadLog::take_lines(std::size_t thread) {
    std::string text;
    const std::uint64_t put = put_.load(std::memory_order_acquire);
    for (std::uint64_t next = taken_; next != put; ++next) {
        const Line& line = lines_[next % kWaitingLines];
        text += fmt::format("{:8}:{:8}:{:8}\n", thread, line.cycle, line.value);
    }
    taken_.store(put, std::memory_order_release);
    return text;
}

}  // namespace bc635::cli
