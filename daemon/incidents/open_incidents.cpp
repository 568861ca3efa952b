#include "daemon/incidents/open_incidents.hpp"

#include <algorithm>
#include <utility>

#include "libbc635/base/lists.hpp"
#include "libbc635/result/bucket_layout.hpp"
#include "libbc635/result/result_format.hpp"
#include "libbc635/result/spike_writer.hpp"

namespace bc635::daemon {
namespace {

/// The reason after the colon takes time to find out: a wrong rate is measured only after it has been noticed.
bool explains_card_fault(const Breach& later, const Breach& fault) {
    return fault.kind == "card_fault" &&
           later.summary.starts_with(fault.summary.substr(0, fault.summary.find(':')) + ':');
}

/// Returns whether the episode has got worse, or has learnt a cause.
bool absorb(Episode& episode, const Breach& breach) {
    const Breach before = episode.worst;
    Breach& all = episode.worst;
    // A stall that has ended is as long as it last seemed, or longer, and now has its cause. That of a skipped cycle is
    // known only to its bucket.
    const bool ends_it = before.is_under_way && !breach.is_under_way && breach.max_ns &&
                         bucket_layout::index_of(*breach.max_ns) >= bucket_layout::index_of(before.max_ns.value_or(0));
    if (before.kind.empty() || ends_it || explains_card_fault(breach, before) ||
        (breach.max_ns && breach.max_ns >= before.max_ns)) {
        all = breach;
    }
    all.start_unix_ns = before.kind.empty() ? breach.start_unix_ns : before.start_unix_ns;
    all.end = before.kind.empty() || std::pair(breach.end.steady_ns, breach.end.unix_ns) >
                                         std::pair(before.end.steady_ns, before.end.unix_ns)
                  ? breach.end
                  : before.end;
    all.end.unix_ns = std::max(all.end.unix_ns, all.start_unix_ns);  // The wall clock may have been set back.
    SpikeLog spikes{.kept = before.spikes};
    std::ranges::copy_if(breach.spikes, std::back_inserter(spikes.kept),
                         [&](const Spike& spike) { return std::ranges::count(before.spikes, spike) == 0; });
    all.spikes = worst_spikes(spikes, OpenIncidents::kSpikesKept);
    if (!breach.limit.empty()) {
        episode.limits.insert(breach.limit);
    }
    if (breach.cpu) {
        episode.cpus.insert(*breach.cpu);
    }
    return all.max_ns != before.max_ns || all.spikes != before.spikes;
}

/// As when a loop's program dies in a stall, or the daemon stops.
void lose_sight_of(Breach& stall) {
    stall.is_under_way = false;
    stall.summary += ", when it was last seen";
    stall.why_no_cause = "no wake-up was seen to end it, so it has no cause";
}

}  // namespace

std::optional<std::string> Episode::cause() const {
    // A lesser spike's cause must not pass for that of the worst sample.
    if (worst.spikes.empty() || worst.spikes.front().latency_ns < worst.max_ns || worst.spikes.front().causes.empty()) {
        return std::nullopt;
    }
    const Cause& largest = worst.spikes.front().causes.front();
    if (largest.kind == kUntracedKind) {
        return std::nullopt;
    }
    return largest.kind == "unseen" ? largest.name : largest.kind + " " + largest.name;
}

std::string Episode::summary() const {
    const std::optional<std::string> named = cause();
    const std::string remark = named ? "largest cause: " + *named : worst.why_no_cause;
    return worst.summary + (worst.is_under_way ? ", and has not ended" : "") + (remark.empty() ? "" : "; " + remark);
}

Value Episode::details() const {
    return Value::Object{{"summary", summary()},
                         {"limits", Value::Array(limits.begin(), limits.end())},
                         {"cpus", Value::Array(cpus.begin(), cpus.end())},
                         {"cause", cause()},
                         {"spikes", spikes_value(worst.spikes)}};
}

std::vector<EpisodeChange> OpenIncidents::advance(const std::vector<Breach>& breaches, std::int64_t steady_ns,
                                                  std::int64_t calm_ns) {
    using enum EpisodeChange::Step;
    for (const Breach& breach : breaches) {
        Entry& entry = by_kind_[breach.kind];
        const std::int64_t pause_ns = absorb(entry.episode, breach) ? 500 * kMillisecond : 10 * kSecond;
        if (entry.recorded_ns) {
            entry.record_again_ns = std::min(entry.record_again_ns.value_or(kUnbounded), *entry.recorded_ns + pause_ns);
        } else {
            entry.episode.worst.start_unix_ns = std::min(entry.episode.worst.start_unix_ns, breach.start_unix_ns);
        }
    }
    std::vector<EpisodeChange> changes;
    for (auto next = by_kind_.begin(); next != by_kind_.end();) {
        Entry& entry = next->second;
        Breach& worst = entry.episode.worst;
        const auto goes_on = [&](const Breach& breach) { return breach.is_under_way && breach.kind == worst.kind; };
        if (worst.is_under_way && std::ranges::none_of(breaches, goes_on)) {
            lose_sight_of(worst);
        }
        if (entry.recorded_ns && steady_ns - entry.episode.worst.end.steady_ns >= calm_ns) {
            changes.push_back({kClosed, std::move(entry.episode)});
            next = by_kind_.erase(next);
            continue;
        }
        if (!entry.recorded_ns || steady_ns >= entry.record_again_ns.value_or(kUnbounded)) {
            changes.push_back({entry.recorded_ns ? kWentOn : kOpened, entry.episode});
            entry.recorded_ns = steady_ns;
            entry.record_again_ns.reset();
        }
        ++next;
    }
    return changes;
}

std::vector<EpisodeChange> OpenIncidents::close_all() {
    return advance({}, kUnbounded / 2, 0);
}

std::vector<Episode> OpenIncidents::list() const {
    return mapped(by_kind_, [](const auto& one) { return one.second.episode; });
}

}  // namespace bc635::daemon
