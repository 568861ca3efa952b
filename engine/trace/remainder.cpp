#include "engine/trace/remainder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/trace/analysis.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kFewestWaysBack = 3;
constexpr std::size_t kMostWaysBack = 31;

bool is_remainder(const Cause& cause) {
    return cause.kind == "unseen" && cause.name == kUnseenName;
}

}  // namespace

void WayBack::learn(const std::vector<Cause>& causes) {
    const auto remainder = std::ranges::find_if(causes, is_remainder);
    if (remainder == causes.end() || std::ranges::count(causes, "untraced", &Cause::kind) > 0) {
        return;
    }
    latest_ns_.push_back(remainder->duration_ns);
    if (latest_ns_.size() > kMostWaysBack) {
        latest_ns_.pop_front();
    }
}

void WayBack::take_out(std::vector<Cause>& causes) const {
    const auto found = std::ranges::find_if(causes, is_remainder);
    if (found == causes.end()) {
        return;
    }
    if (latest_ns_.size() < kFewestWaysBack) {
        found->owner = "or the way back to user space, whose usual time was not yet known";
        return;
    }
    std::vector<std::int64_t> sorted_ns(latest_ns_.begin(), latest_ns_.end());
    std::ranges::sort(sorted_ns);
    const std::int64_t usual_ns = std::min(sorted_ns[(sorted_ns.size() - 1) / 2], found->duration_ns);
    Cause remainder = std::move(*found);
    causes.erase(found);
    add_cause(causes, {"unseen", std::string(kWayBackName), usual_ns});
    remainder.duration_ns -= usual_ns;
    if (remainder.duration_ns > 0) {
        add_cause(causes, std::move(remainder));
    }
}

std::string describe_hidden_time(const HiddenTimeReading& before, const HiddenTimeReading& after, int cpu) {
    // Always in milliseconds, so that only numbers differ between spikes.
    const std::int64_t within_ms = (after.time_ns - before.time_ns) / kMillisecond + 1;
    std::vector<std::string> moved;
    std::vector<std::string> still;
    if (before.steal_ns.contains(cpu) && after.steal_ns.contains(cpu)) {
        if (const std::int64_t stolen_ns = after.steal_ns.at(cpu) - before.steal_ns.at(cpu); stolen_ns > 0) {
            moved.push_back(fmt::format("hypervisor: steal time rose by {}ms", stolen_ns / kMillisecond));
        } else {
            still.emplace_back("steal time, which counts in steps of 10ms, did not move");
        }
    }
    if (before.smis && after.smis) {
        if (*after.smis > *before.smis) {
            moved.push_back(fmt::format("firmware: the SMI count rose by {}", *after.smis - *before.smis));
        } else {
            still.emplace_back("the SMI count did not move");
        }
    }
    return moved.empty() ? join(still, "; ") : fmt::format("{} in the {}ms around it", join(moved, "; "), within_ms);
}

}  // namespace bc635
