#include "engine/trace/tracepoints.hpp"

#include <algorithm>

#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

std::string filter_among(std::string_view field, const std::vector<int>& cpus) {
    const std::string list = format_cpu_list(cpus);
    std::vector<std::string> terms;
    for (const std::string_view range : split(list, ',')) {
        const auto ends = split(range, '-');
        terms.push_back(ends.size() == 1 ? fmt::format("{} == {}", field, range)
                                         : fmt::format("({0} >= {1} && {0} <= {2})", field, ends[0], ends[1]));
    }
    return join(terms, " || ");
}

std::vector<int> timer_irqs(const OwnInterrupts& own) {
    std::vector<int> irqs;
    for (const auto& [irq, name] : own.names) {
        if (name == kLocalTimerName) {
            irqs.push_back(irq);
        }
    }
    return irqs;
}

/// Empty for none. `cpu` is the event's own field, and `CPU` where it happens.
std::string filter_for(const Tracepoint& tracepoint, const std::vector<int>& cpus, bool traces_others) {
    if (tracepoint.type == TraceEvent::Type::kTlbFlush) {
        return fmt::format("reason == {} || (reason == {} && ({}))", kTlbShootsDown, kTlbShotDown,
                           filter_among("CPU", cpus));
    }
    if (tracepoint.type == TraceEvent::Type::kIpiSend) {
        return traces_others && tracepoint.number_field != nullptr ? filter_among("cpu", cpus) : "";
    }
    return traces_others ? filter_among("CPU", cpus) : "";
}

/// A lent instance may have one from an earlier run, and the kernel takes long to replace one.
void set_filter(const TraceInstance& instance, const Tracepoint& tracepoint, const std::string& filter) {
    const std::string file = tracepoint.folder() + "/filter";
    if (instance.read(file) != (filter.empty() ? "none" : filter) + "\n") {
        instance.write(file, filter.empty() ? "0" : filter);
    }
}

}  // namespace

bool is_wanted_for(Traced what, const Tracepoint& tracepoint, const OwnInterrupts& own) {
    if (what == Traced::kTimerInterrupts) {
        return timer_irqs(own).empty() ? tracepoint.fixed_name == kLocalTimerName
                                       : tracepoint.event.starts_with("irq_handler_");
    }
    const bool shows_untraced_timer = !own.timer_has_tracepoint && tracepoint.event.starts_with("hrtimer_expire_");
    return what == Traced::kOwners || !tracepoint.tells_of_owners() || shows_untraced_timer;
}

std::vector<Tracepoint> enable_tracepoints(const TraceInstance& instance, TraceDecoder& decoder, Traced what,
                                           const OwnInterrupts& own, const std::vector<int>& cpus, bool traces_others) {
    using Type = TraceEvent::Type;
    if (what == Traced::kTimerInterrupts && !own.timer_has_tracepoint) {
        throw environment_error("the kernel has no tracepoint for the interrupt of Hyper-V's timer");
    }
    std::vector<Tracepoint> enabled;
    for (const Tracepoint& tracepoint : known_tracepoints()) {
        // It stands in for better ones, and also fires at each switch of tasks.
        const bool is_needless =
            tracepoint.type == Type::kTlbFlush && std::ranges::count(enabled, Type::kIpiCall, &Tracepoint::type) > 0;
        if (!is_wanted_for(what, tracepoint, own) || is_needless) {
            continue;
        }
        const bool is_vital =
            !tracepoint.tells_of_owners() &&
            (what == Traced::kTimerInterrupts || tracepoint.system == "sched" || tracepoint.system == "irq");
        const std::optional<std::string> format = instance.read(tracepoint.folder() + "/format");
        if (format && decoder.learn(tracepoint, *format)) {
            const bool picks_timer = what == Traced::kTimerInterrupts && tracepoint.fixed_name.empty();
            set_filter(
                instance, tracepoint,
                picks_timer ? filter_among("irq", timer_irqs(own)) : filter_for(tracepoint, cpus, traces_others));
            instance.write(tracepoint.folder() + "/enable", "1");
            enabled.push_back(tracepoint);
        } else if (is_vital) {
            throw environment_error("this kernel has no usable tracepoint {}:{}", tracepoint.system, tracepoint.event);
        }
    }
    return enabled;
}

}  // namespace bc635
