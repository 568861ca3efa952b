#include "engine/trace/owners.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "libbc635/base/text.hpp"
#include "libbc635/result/culprits.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kMostOwnersNamed = 3;
constexpr std::string_view kShootdownName = "TLB shootdown";

/// The heaviest, without those below a tenth of the cause. In order of name, so that like spikes have the same owner.
std::string chief_owners(const std::map<std::string, std::int64_t>& weights, std::int64_t cause_ns,
                         std::string_view separator) {
    std::vector<std::string> names;
    for (const auto& [name, weight] : weights) {
        if (weight * 10 >= cause_ns) {
            names.push_back(name);
        }
    }
    std::ranges::stable_sort(names, std::greater{}, [&](const std::string& name) { return weights.at(name); });
    const bool has_more = names.size() > kMostOwnersNamed;
    names.resize(std::min(names.size(), kMostOwnersNamed));
    std::ranges::sort(names);
    if (has_more) {
        names.emplace_back("others");
    }
    return join(names, separator);
}

std::string introduced(const char* start, const std::string& names) {
    return names.empty() ? "" : start + names;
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
    OwnerSearch(std::int64_t cause_ns, std::span<const Stint> stints, std::span<const TraceEvent> events,
                const OwnerLog& log, const OwnerSources& sources)
        : cause_ns_(cause_ns), stints_(stints), events_(events), log_(log), sources_(sources) {}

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
        std::int64_t others_ns = 0;
        bool has_own = false;
        for (const auto& [key, share] : shares) {
            if (const std::string name = describe(*share.last, share.runs); !name.empty()) {
                weights[name] += share.ns;
                others_ns += share.ns;
            } else {
                has_own = true;
            }
        }
        if (has_own && others_ns * 10 < cause_ns_) {
            return kOwnTimers;
        }
        return chief_owners(weights, cause_ns_, "; ");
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
        return introduced("raised by ", chief_owners(weights, cause_ns_, " and "));
    }

    std::string senders() const {
        std::map<std::string, std::int64_t> weights;
        for (const Stint& stint : stints_) {
            for (const auto& [cpu, pid] : senders_of(*stint.handler)) {
                weights[fmt::format("{} on CPU {}", pid < 0 ? "a handler" : task(pid, true), cpu)] +=
                    stint.end_ns - stint.start_ns;
            }
        }
        return weights.empty() && !sources_.traces_ipi_sends
                   ? "sender unknown before Linux 6.4"
                   : introduced("sent by ", chief_owners(weights, cause_ns_, " and "));
    }

private:
    /// One that ran elsewhere may have left this CPU long ago, before an exec or under another name.
    std::string task(int pid, bool ran_elsewhere = false) const {
        if (pid == 0) {
            return "the idle task";
        }
        std::string name = ran_elsewhere ? sources_.name_now(pid) : sources_.traced_name(pid);
        if (name.empty()) {
            name = ran_elsewhere ? sources_.traced_name(pid) : sources_.name_now(pid);
        }
        return name.empty() ? fmt::format("pid {}", pid) : fmt::format("{} [{}]", name, pid);
    }

    /// Nothing for the alarm itself and for the stack guard.
    std::string describe(const Callback& callback, std::size_t runs) const {
        const std::string function = callback.function == 0 ? "" : sources_.function_name(callback.function);
        if (callback.kind == Callback::Kind::kTlbShootdown || function == "flush_tlb_func") {
            return std::string(kShootdownName);
        }
        // On PREEMPT_RT, a real-time task's sleep is a hard timer.
        const bool has_armer = callback.armer > 0 && (!callback.kernels_own || function == "hrtimer_wakeup");
        if (function == "perf_swevent_hrtimer" || (has_armer && callback.armer == sources_.sampler)) {
            return "";
        }
        std::string text = function.empty() ? "a function without a symbol" : function;
        if (callback.kind == Callback::Kind::kTimer && runs > 1) {
            text += fmt::format(" {} times", runs);
        }
        if (has_armer) {
            text += ", armed by " + task(callback.armer);
        }
        return text;
    }

    /// As CPU and pid. An IPI serves all that were sent since the last of its kind, and no others.
    std::set<std::pair<int, int>> senders_of(const TraceEvent& entry) const {
        const TraceEvent* earlier = &entry;
        while (earlier != events_.data()) {
            --earlier;
            if (earlier->type == TraceEvent::Type::kResume ||
                (earlier->type == TraceEvent::Type::kIrqEntry && earlier->name == entry.name)) {
                break;
            }
        }
        const auto kind = entry.name == kRescheduleIpiName ? IpiSend::Kind::kReschedule : IpiSend::Kind::kCall;
        std::set<std::pair<int, int>> found;
        std::set<std::pair<int, int>> shooters;
        bool all_seen = true;
        std::ptrdiff_t sent = 0;
        for (const OwnerLog* other : sources_.all_logs(entry.time_ns)) {
            const std::deque<IpiSend>& sends = other->sends();
            const auto first = std::ranges::upper_bound(sends, earlier->time_ns, {}, &IpiSend::time_ns);
            const auto end = std::ranges::upper_bound(first, sends.end(), entry.time_ns, {}, &IpiSend::time_ns);
            for (auto send = first; send != end; ++send) {
                if (send->kind == kind && send->target == log_.cpu()) {
                    found.emplace(other->cpu(), send->pid);
                    ++sent;
                }
            }
            // A shootdown's sender waits for its end, so it is the last that its CPU began.
            if (first != end && end[-1].kind == IpiSend::Kind::kTlbShootdown && other != &log_) {
                shooters.emplace(other->cpu(), end[-1].pid);
            }
            all_seen = all_seen && (first != end || other->sends_whole_since_ns() <= earlier->time_ns);
        }
        // A call that joins others in the queue sends no IPI, so its sender is not seen.
        if (sent > 0 && count_run_by(entry, Callback::Kind::kRemoteCall) > sent) {
            return {};
        }
        // Older kernels do not say where a shootdown goes, so there must be only one that it can have been.
        const bool is_sole_shootdown =
            found.empty() && shooters.size() == 1 && all_seen && count_run_by(entry, Callback::Kind::kTlbShootdown) > 0;
        return is_sole_shootdown ? shooters : found;
    }

    std::ptrdiff_t count_run_by(const TraceEvent& entry, Callback::Kind kind) const {
        const TraceEvent* exit = std::find_if(&entry + 1, events_.data() + events_.size(), [](const TraceEvent& event) {
            return event.type == TraceEvent::Type::kIrqExit || event.type == TraceEvent::Type::kResume;
        });
        if (exit == events_.data() + events_.size()) {
            return 0;
        }
        const std::deque<Callback>& all = log_.callbacks(TraceLevel::kIrq);
        return std::ranges::count(std::ranges::lower_bound(all, entry.time_ns, {}, &Callback::start_ns),
                                  std::ranges::lower_bound(all, exit->time_ns, {}, &Callback::start_ns), kind,
                                  &Callback::kind);
    }

    std::int64_t cause_ns_;
    std::span<const Stint> stints_;
    std::span<const TraceEvent> events_;
    const OwnerLog& log_;
    const OwnerSources& sources_;
};

}  // namespace

void add_owner(Cause& cause, std::span<const Stint> stints, std::span<const TraceEvent> events, const OwnerLog& log,
               const OwnerSources& sources) {
    const OwnerSearch search(cause.duration_ns, stints, events, log, sources);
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
