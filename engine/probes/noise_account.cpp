#include "engine/probes/noise_account.hpp"

#include <algorithm>
#include <functional>

#include "engine/trace/analysis.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/timeline.hpp"

namespace bc635 {
namespace {

/// Unknown if any CPU's is.
template <typename Figure>
std::optional<double> sum_over(std::span<const NoiseAccount> accounts, Figure figure) {
    double sum = 0;
    for (const NoiseAccount& account : accounts) {
        const std::optional<double> part = figure(account);
        if (!part) {
            return std::nullopt;
        }
        sum += *part;
    }
    return sum;
}

Value pooled_noise_figures(std::span<const NoiseAccount> accounts, std::optional<int> project_hz) {
    using One = const NoiseAccount&;
    const double observed_ns = *sum_over(accounts, [](One one) { return one.observed_ns(); });
    const double lost_ns = *sum_over(accounts, [](One one) { return one.lost_ns(); });
    const double gaps = *sum_over(accounts, [](One one) { return one.series().count(); });
    const double passes = *sum_over(accounts, [](One one) { return one.passes(); });
    std::optional<std::int64_t> max_ns;
    for (const NoiseAccount& account : accounts) {
        max_ns = std::max(max_ns, account.series().max_ns);
    }
    Value figures = Value::Object{
        {"lost_percent", ratio_of(lost_ns, observed_ns / 100)},
        {"gaps_per_s", ratio_of(gaps, observed_ns / kSecond)},
        {"mean_gap_ns", ratio_of(lost_ns, gaps)},
        {"max_gap_ns", max_ns},
        {"tick_cost_ns", ratio_of(sum_over(accounts, [](One one) { return one.tick_cost_ns(); }), accounts.size())},
        {"loop_ns", ratio_of(observed_ns - lost_ns, passes)},
        {"observed_ns", static_cast<std::int64_t>(observed_ns)}};
    if (project_hz) {
        const auto projected_ns = sum_over(accounts, [&](One one) { return one.projected_lost_ns(*project_hz); });
        figures.set("projected_lost_percent", ratio_of(projected_ns, observed_ns / 100));
    }
    return figures;
}

constexpr std::size_t kMostSourcesKept = 4096;
constexpr std::size_t kMostSourcesNamed = 16;
constexpr const char* kOtherSources = "(others)";
/// Enough for a virtual machine, where the hypervisor has a hand in every interrupt.
constexpr std::int64_t kLongestWayThroughKernelNs = 20'000;

/// Every interrupt has a little time around its events, which would make firmware the chief source on any machine.
std::string source_name(const Cause& cause, bool alone_in_gap) {
    const bool on_the_way = !alone_in_gap && cause.kind == "unseen" && cause.name == kUnseenName &&
                            cause.duration_ns <= kLongestWayThroughKernelNs;
    return on_the_way ? "entering and leaving the kernel" : cause.name;
}

std::uint64_t interrupts_on_cpu(const InterruptTable& table, const std::string& line_name, int cpu) {
    const auto line = std::ranges::find(table.lines, line_name, &InterruptLine::name);
    const auto column = std::ranges::find(table.cpus, cpu);
    if (line == table.lines.end() || column == table.cpus.end() || line->counts.size() != table.cpus.size()) {
        return 0;
    }
    return line->counts[column - table.cpus.begin()];
}

}  // namespace

NoiseAccount::NoiseAccount(int cpu, std::int64_t tick_period_ns)
    : tick_period_ns_(tick_period_ns), series_{.name = "noise", .stage = "gap", .cpu = cpu} {}

void NoiseAccount::add(const NoiseSpin& spin, std::int64_t to_unix_ns) {
    observed_ns_ += spin.end_ns - spin.start_ns;
    passes_ += spin.passes;
    for (const NoiseGap& gap : spin.gaps) {
        const std::int64_t unix_ns = gap.end_ns + to_unix_ns;
        if (gap.length_ns() > series_.max_ns) {
            series_.max_at_unix_ns = unix_ns;
        }
        // Adding a sample forgets the time of the worst, if it is the worst.
        const std::optional<std::int64_t> max_at_unix_ns = series_.max_at_unix_ns;
        series_.add_sample(gap.length_ns());
        series_.max_at_unix_ns = max_at_unix_ns;
        merge_timeline(series_.timeline, {{floor_div(unix_ns, kSecond) * kSecond, kSecond, 1, gap.length_ns()}});
        lost_ns_ += gap.length_ns();
        const std::size_t phase = floor_mod(gap.start_ns, tick_period_ns_) * by_tick_phase_.size() / tick_period_ns_;
        by_tick_phase_[phase].add_sample(gap.length_ns());
    }
}

std::optional<std::int64_t> NoiseAccount::tick_cost_ns() const {
    constexpr std::int64_t kFewestTicks = 5;
    const std::uint64_t needed = std::max(observed_ns_ / tick_period_ns_ / 2, kFewestTicks);
    std::optional<std::int64_t> cost_ns;
    double most_lost_ns = 0;
    for (std::size_t phase = 0; phase < by_tick_phase_.size(); ++phase) {
        // Two neighbours, since the tick may come on the edge between them.
        Histogram gaps = by_tick_phase_[phase];
        gaps.merge(by_tick_phase_[(phase + 1) % by_tick_phase_.size()]);
        if (gaps.count() < needed) {
            continue;
        }
        const std::int64_t median_ns = *middle_of(gaps);
        if (const double lost_ns = static_cast<double>(median_ns) * gaps.count(); lost_ns > most_lost_ns) {
            most_lost_ns = lost_ns;
            cost_ns = median_ns;
        }
    }
    return cost_ns;
}

std::optional<double> NoiseAccount::projected_lost_ns(int hz) const {
    const std::optional<std::int64_t> cost_ns = tick_cost_ns();
    if (!cost_ns) {
        return std::nullopt;
    }
    const auto observed = static_cast<double>(observed_ns_);
    const double more_ticks = observed * hz / kSecond - observed / tick_period_ns_;
    return std::clamp(lost_ns_ + more_ticks * *cost_ns, 0.0, observed);
}

Value noise_figures(std::span<const NoiseAccount> accounts, std::optional<int> project_hz) {
    Value figures = pooled_noise_figures(accounts, project_hz);
    Value::Array cpus;
    for (const NoiseAccount& account : accounts) {
        Value row = Value::Object{{"cpu", account.series().cpu}};
        cpus.push_back(row.update(pooled_noise_figures(std::span(&account, 1), project_hz)));
    }
    if (project_hz) {
        figures.set("projected_tick_hz", project_hz);
    }
    return figures.set("cpus", cpus);
}

void NoiseSources::add(const std::vector<Cause>& causes) {
    for (const Cause& cause : causes) {
        const std::string name = source_name(cause, causes.size() == 1);
        const bool has_room = shares_.size() < kMostSourcesKept || shares_.contains({cause.kind, name});
        shares_[{cause.kind, has_room ? name : kOtherSources}].add(cause.duration_ns);
    }
}

Value NoiseSources::ranked(std::int64_t observed_ns) const {
    const auto largest_first = [](const Shares& shares) {
        std::vector<std::pair<Shares::key_type, DurationSpread>> list(shares.begin(), shares.end());
        std::ranges::stable_sort(list, std::greater{}, [](const auto& entry) { return entry.second.sum_ns; });
        return list;
    };
    Shares listed;
    for (const auto& [key, share] : largest_first(shares_)) {
        listed[{key.first, listed.size() < kMostSourcesNamed ? key.second : kOtherSources}].merge(share);
    }
    return mapped<Value>(largest_first(listed), [&](const auto& source) {
        const auto& [key, share] = source;
        return Value::Object{{"kind", key.first},
                             {"name", key.second},
                             {"count", share.count},
                             {"lost_percent", ratio_of(100.0 * share.sum_ns, observed_ns)},
                             {"mean_ns", ratio_of(share.sum_ns, share.count)},
                             {"max_ns", share.max_ns}};
    });
}

Value counted_noise_sources(const InterruptTable& before, const InterruptTable& after, const std::vector<int>& cpus) {
    Value::Array sources;
    for (const InterruptLine& line : after.lines) {
        std::uint64_t count = 0;
        for (const int cpu : cpus) {
            // The kernel counts in 32 bits.
            count += static_cast<std::uint32_t>(interrupts_on_cpu(after, line.name, cpu) -
                                                interrupts_on_cpu(before, line.name, cpu));
        }
        if (count > 0) {
            sources.emplace_back(
                Value::Object{{"kind", "irq"},
                              {"name", line.handlers.empty() ? line.description : join(line.handlers, ", ")},
                              {"count", count},
                              {"lost_percent", nullptr},
                              {"mean_ns", nullptr},
                              {"max_ns", nullptr}});
        }
    }
    std::ranges::stable_sort(sources, std::greater{}, [](const Value& one) { return one["count"].as_integer(); });
    sources.resize(std::min(sources.size(), kMostSourcesNamed));
    return sources;
}

}  // namespace bc635
