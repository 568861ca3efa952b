#include "engine/probes/timers_accounts.hpp"

#include <algorithm>
#include <cmath>

#include "engine/system/own_interrupts.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

std::optional<std::uint64_t> local_timer_count(const InterruptTable& table, int cpu) {
    const std::size_t column = std::ranges::find(table.cpus, cpu) - table.cpus.begin();
    std::optional<std::uint64_t> count;
    for (const InterruptLine& line : table.lines) {
        if (is_local_timer_line(line) && column < line.counts.size()) {
            count = count.value_or(0) + line.counts[column];
        }
    }
    return count;
}

void add_spread_figures(Value& figures, const std::string& name, const DurationSpread& spread) {
    const bool known = spread.count > 0;
    figures.set(name + "_min_ns", known ? Value(spread.min_ns) : Value())
        .set(name + "_mean_ns", known ? Value(std::llround(spread.sum_ns / spread.count)) : Value())
        .set(name + "_max_ns", known ? Value(spread.max_ns) : Value());
}

}  // namespace

void TimerCaseAccounts::add_traced(std::span<const TimerInterrupt> traced,
                                   std::optional<std::int64_t>& last_entry_ns) noexcept {
    for (const TimerInterrupt& interrupt : traced) {
        if (last_entry_ns) {
            interrupt_spacing.add(interrupt.entry_ns - *last_entry_ns);
        }
        last_entry_ns = interrupt.entry_ns;
        interrupt_duration.add(interrupt.exit_ns - interrupt.entry_ns);
    }
}

Value TimerCaseAccounts::figures() const {
    const auto rate = [this](std::optional<std::uint64_t> count) {
        return count && elapsed_ns > 0 ? Value(std::round(10.0 * *count * kSecond / elapsed_ns) / 10) : Value();
    };
    Value figures = Value::Object{{"interrupts_per_s", rate(interrupts)}};
    add_spread_figures(figures, "interrupt_spacing", interrupt_spacing);
    add_spread_figures(figures, "interrupt_duration", interrupt_duration);
    figures.set("sleeper_wakeups_per_s", rate(sleepers.lateness.count));
    add_spread_figures(figures, "sleeper_lateness", sleepers.lateness);
    return figures.set("sleeper_overruns", elapsed_ns > 0 ? Value(sleepers.overruns) : Value());
}

std::optional<std::uint64_t> timer_interrupts_between(const InterruptTable& before, const InterruptTable& after,
                                                      const std::vector<int>& cpus) {
    std::uint64_t total = 0;
    for (const int cpu : cpus) {
        const std::optional<std::uint64_t> first = local_timer_count(before, cpu);
        const std::optional<std::uint64_t> last = local_timer_count(after, cpu);
        if (!first || !last) {
            return std::nullopt;
        }
        total += static_cast<std::uint32_t>(*last - *first);  // The kernel's counters wrap at 32 bits.
    }
    return total;
}

}  // namespace bc635
