#include "engine/trace/owners.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kMostOwnersNamed = 3;
constexpr std::string_view kShootdownName = "TLB shootdown";

/// The heaviest first. Those below a tenth of the whole are left out, so that like spikes have the same owner.
std::string chief_owners(const std::map<std::string, std::int64_t>& weights, std::string_view separator) {
    std::vector<std::string> names;
    std::int64_t whole = 0;
    for (const auto& [name, weight] : weights) {
        names.push_back(name);
        whole += weight;
    }
    std::ranges::stable_sort(names, std::greater{}, [&](const std::string& name) { return weights.at(name); });
    std::size_t named = std::min(names.size(), kMostOwnersNamed);
    while (named > 1 && weights.at(names[named - 1]) * 10 < whole) {
        --named;
    }
    const bool has_more = named < names.size() && weights.at(names[named]) * 10 >= weights.at(names.front()) * 5;
    names.resize(named);
    if (has_more) {
        names.emplace_back("others");
    }
    return join(names, separator);
}

std::string join_known(const std::string& first, std::string_view separator, const std::string& second) {
    return first.empty() || second.empty() ? first + second : fmt::format("{}{}{}", first, separator, second);
}

/// A task's priority is the trace's. Its policy is the present one, if that fits the priority.
void add_scheduling(Cause& cause, std::span<const Stint> stints, const OwnerSources& sources) {
    const std::optional<int> traced = stints.front().priority;
    if (!traced || std::ranges::any_of(stints, [&](const Stint& stint) { return stint.priority != traced; })) {
        return;
    }
    const bool is_deadline = *traced < 0;
    cause.priority = is_deadline ? 0 : std::max(99 - *traced, 0);
    const std::optional<TaskScheduling> now = sources.scheduling_now(*cause.pid);
    if (is_deadline) {
        cause.policy = "deadline";
    } else if (now && now->priority == cause.priority && now->policy != "deadline") {
        cause.policy = now->policy;
    }
}

class OwnerSearch {
public:
    OwnerSearch(std::span<const Stint> stints, std::span<const TraceEvent> events, const OwnerLog& log,
                const OwnerSources& sources)
        : stints_(stints), events_(events), log_(log), sources_(sources) {}

    /// Those that ran during the stints.
    std::string callbacks(TraceLevel level) const {
        struct Share {
            std::int64_t ns = 0;
            std::size_t runs = 0;
            const Callback* last = nullptr;
        };
        std::map<std::tuple<Callback::Kind, std::uint64_t, int, bool>, Share> shares;
        const std::deque<Callback>& all = log_.callbacks(level);
        for (const Stint& stint : stints_) {
            for (auto one = std::ranges::upper_bound(all, stint.start_ns, {}, &Callback::end_ns);
                 one != all.end() && one->start_ns < stint.end_ns; ++one) {
                Share& share = shares[{one->kind, one->function, one->armer, one->kernels_own}];
                share.ns += std::min(one->end_ns, stint.end_ns) - std::max(one->start_ns, stint.start_ns);
                share.runs += std::exchange(share.last, &*one) != &*one ? 1 : 0;
            }
        }
        std::map<std::string, std::int64_t> weights;
        for (const auto& [key, share] : shares) {
            weights[describe(*share.last, share.runs)] += share.ns;
        }
        return chief_owners(weights, "; ");
    }

    std::string raisers() const {
        std::map<std::string, std::int64_t> weights;
        const std::deque<SoftirqOrigin>& all = log_.origins();
        for (const Stint& stint : stints_) {
            for (auto one = std::ranges::lower_bound(all, stint.handler->time_ns, {}, &SoftirqOrigin::entry_ns);
                 one != all.end() && one->entry_ns == stint.handler->time_ns; ++one) {
                const char* kind = one->level == TraceLevel::kIrq ? "irq" : "softirq";
                if (one->pid > 0 || !one->handler.empty()) {
                    weights[one->pid > 0 ? task(one->pid) : fmt::format("{} {}", kind, one->handler)] +=
                        stint.end_ns - stint.start_ns;
                }
            }
        }
        return weights.empty() ? "" : "raised by " + chief_owners(weights, " and ");
    }

    std::string senders() const {
        std::map<std::string, std::int64_t> weights;
        for (const Stint& stint : stints_) {
            for (const auto& [cpu, pid] : senders_of(*stint.handler)) {
                weights[fmt::format("{} on CPU {}", pid < 0 ? "a handler" : task(pid), cpu)] +=
                    stint.end_ns - stint.start_ns;
            }
        }
        return !weights.empty()            ? "sent by " + chief_owners(weights, " and ")
               : sources_.traces_ipi_sends ? ""
                                           : "sender unknown before Linux 6.4";
    }

private:
    std::string task(int pid) const {
        if (pid == 0) {
            return "the idle task";
        }
        const std::string name = sources_.task_name(pid);
        return name.empty() ? fmt::format("pid {}", pid) : fmt::format("{} [{}]", name, pid);
    }

    std::string describe(const Callback& callback, std::size_t runs) const {
        const std::string function = callback.function == 0 ? "" : sources_.function_name(callback.function);
        if (callback.kind == Callback::Kind::kTlbShootdown || function == "flush_tlb_func") {
            return std::string(kShootdownName);
        }
        std::string text = function.empty() ? "a function without a symbol" : function;
        if (callback.kind == Callback::Kind::kTimer && runs > 1) {
            text += fmt::format(" {} times", runs);
        }
        // On PREEMPT_RT, a real-time task's sleep is a hard timer.
        if (callback.armer > 0 && (!callback.kernels_own || function == "hrtimer_wakeup")) {
            text += ", armed by " + task(callback.armer);
        }
        return text;
    }

    /// As CPU and pid. An IPI serves all that were sent since the last of its kind, and no others.
    std::set<std::pair<int, int>> senders_of(const TraceEvent& entry) const {
        const TraceEvent* earlier = &entry;
        while (earlier != events_.data() && (--earlier)->type != TraceEvent::Type::kResume &&
               (earlier->type != TraceEvent::Type::kIrqEntry || earlier->name != entry.name)) {
        }
        const auto kind = entry.name == kRescheduleIpiName ? IpiSend::Kind::kReschedule : IpiSend::Kind::kCall;
        std::set<std::pair<int, int>> found;
        std::set<std::pair<int, int>> shooters;
        bool all_seen = true;
        for (const OwnerLog* other : sources_.all_logs(entry.time_ns)) {
            const std::deque<IpiSend>& sends = other->sends();
            const auto first = std::ranges::upper_bound(sends, earlier->time_ns, {}, &IpiSend::time_ns);
            const auto end = std::ranges::upper_bound(first, sends.end(), entry.time_ns, {}, &IpiSend::time_ns);
            for (auto send = first; send != end; ++send) {
                if (send->kind == kind && send->target == log_.cpu()) {
                    found.emplace(other->cpu(), send->pid);
                }
            }
            // A shootdown's sender waits for its end, so it is the last that its CPU began.
            if (first != end && end[-1].kind == IpiSend::Kind::kTlbShootdown && other != &log_) {
                shooters.emplace(other->cpu(), end[-1].pid);
            }
            all_seen = all_seen && (first != end || other->sends_whole_since_ns() <= earlier->time_ns);
        }
        // Older kernels do not say where a shootdown goes, so there must be only one that it can have been.
        return found.empty() && shooters.size() == 1 && all_seen && is_shootdown(entry) ? shooters : found;
    }

    bool is_shootdown(const TraceEvent& entry) const {
        const std::deque<Callback>& all = log_.callbacks(TraceLevel::kIrq);
        const auto first = std::ranges::lower_bound(all, entry.time_ns, {}, &Callback::start_ns);
        const TraceEvent* exit = std::find_if(&entry + 1, events_.data() + events_.size(), [](const TraceEvent& event) {
            return event.type == TraceEvent::Type::kIrqExit || event.type == TraceEvent::Type::kResume;
        });
        return first != all.end() && first->kind == Callback::Kind::kTlbShootdown &&
               exit != events_.data() + events_.size() && first->start_ns <= exit->time_ns;
    }

    std::span<const Stint> stints_;
    std::span<const TraceEvent> events_;
    const OwnerLog& log_;
    const OwnerSources& sources_;
};

}  // namespace

void add_owner(Cause& cause, std::span<const Stint> stints, std::span<const TraceEvent> events, const OwnerLog& log,
               const OwnerSources& sources) {
    const OwnerSearch search(stints, events, log, sources);
    if (cause.pid) {
        add_scheduling(cause, stints, sources);
        cause.owner = search.callbacks(TraceLevel::kTask);
    } else if (cause.kind == "softirq") {
        cause.owner = join_known(search.raisers(), "; ", search.callbacks(TraceLevel::kSoftirq));
    } else if (cause.kind == "irq") {
        const bool is_ipi = cause.name == kCallIpiName || cause.name == kRescheduleIpiName;
        cause.owner = join_known(search.callbacks(TraceLevel::kIrq), ", ", is_ipi ? search.senders() : "");
    }
}

}  // namespace bc635
