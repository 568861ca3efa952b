#include "daemon/measuring/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "libbc635/base/time.hpp"

namespace bc635::daemon {
namespace {

/// A phase takes the strobe, which drives a pin: so not where the 1PPS or the heartbeat was asked for.
bool may_shift(const MeasureOptions& options) {
    return !options.phase_ns && options.period_ns && (options.alarm == "auto" || options.alarm == "strobe");
}

void shift_apart(Placement& one, const std::vector<const Placement*>& placed, std::int64_t shares) {
    const auto collides = [&](const Placement* other) {
        return other->cpus == one.cpus && other->phase_ns.value_or(0) == one.phase_ns.value_or(0);
    };
    for (std::int64_t share = 1; share < shares && may_shift(one.wanted) && std::ranges::any_of(placed, collides);
         ++share) {
        one.phase_ns = one.wanted.period_ns.value_or(0) * share / shares / kMicrosecond * kMicrosecond;
    }
    if (const auto other = std::ranges::find_if(placed, collides); other != placed.end()) {
        one.crowding = fmt::format(
            "it fires together with {} on CPU {}, so one waits for the other; give it other "
            "'cpus', or a 'phase'",
            (*other)->name, format_cpu_list(one.cpus));
    }
}

}  // namespace

void place_apart(std::vector<Placement*> all, const CpuSets& sets,
                 const std::function<bool(const MeasureOptions&)>& has_one_alarm) {
    // Those with the least choice go first.
    std::ranges::sort(all, {}, [](const Placement* one) {
        return std::tuple(!one->stays, one->wanted.cpus.empty(), may_shift(one->wanted), !one->earlier_cpu,
                          one->earlier_phase_ns, one->name);
    });
    std::vector<const Placement*> placed;
    const auto users = [&](int cpu) {
        return std::ranges::count_if(placed,
                                     [&](const Placement* one) { return std::ranges::count(one->cpus, cpu) > 0; });
    };
    for (Placement* one : all) {
        if (!one->stays) {
            one->cpus = one->wanted.cpus;
            one->phase_ns = one->wanted.phase_ns;
            one->crowding.clear();
        }
        if (one->name.empty() || !has_one_alarm(one->wanted)) {
            continue;
        }
        // The run continues only where it was, even if a reload has since freed a better place.
        if (!one->stays && may_shift(one->wanted) && one->earlier_phase_ns &&
            one->earlier_phase_ns < one->wanted.period_ns && users(one->earlier_cpu.value_or(-1)) > 0) {
            one->cpus = one->cpus.empty() ? std::vector{*one->earlier_cpu} : one->cpus;
            one->phase_ns = one->earlier_phase_ns;
        }
        if (!one->stays && one->cpus.empty()) {
            std::vector<int> usable = choose_cpus(sets, one->wanted.skip_isolated_cpus, false);
            std::ranges::reverse(usable);
            one->cpus = {
                std::ranges::min(usable, {}, [&](int cpu) { return std::pair(users(cpu), cpu != one->earlier_cpu); })};
        }
        if (!one->stays) {
            shift_apart(*one, placed, std::ssize(all));
        }
        placed.push_back(one);
    }
}

}  // namespace bc635::daemon
