#include "analysis/judge/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"

namespace bc635 {
namespace {

/// An interval narrows with the root of the rounds. It must come to exclude no change, or to fit within 10%.
std::size_t rounds_to_settle(const Comparison& comparison) {
    const Matchup& matchup = *comparison.matchup;
    if (!matchup.has_enough_rounds()) {
        return matchup.apart().size() > 8 ? 20 : 10;
    }
    double times = 2;
    for (const Change& change : comparison.judgement.changes) {
        if (change.contest == comparison.all_cpus() && (change.figure == "p50" || change.figure == "p99")) {
            times = std::max(times,
                             std::pow(change.estimate.detectable / std::max(std::abs(change.estimate.shift), 0.1), 2));
        }
    }
    const auto rounds = static_cast<double>(std::min(matchup.baseline_rounds, matchup.candidate_rounds));
    return std::min(static_cast<std::size_t>(std::ceil(rounds * std::min(times, 10.0) / 10) * 10), kMostRounds);
}

/// "--period 1ms" and so on.
std::vector<std::string> flags_of(const Result& run) {
    std::vector<std::string> flags;
    if (run.source != "import" && !run.source.empty()) {
        flags.push_back("--source " + shell_word(run.source));
    }
    for (const auto& [key, flag] : {std::pair{"slot", "device"},
                                    {"period_ns", "period"},
                                    {"phase_ns", "phase"},
                                    {"cpus", "cpus"},
                                    {"priority", "priority"},
                                    {"idle_limit_ns", "idle-limit"},
                                    {"spike_threshold_ns", "spike"},
                                    {"load", "load"},
                                    {"setup", "setup"}}) {
        const Value& value = run.conditions[key];
        if (value.is_string()) {
            flags.push_back(fmt::format("--{} {}", flag, shell_word(value.as_string())));
        } else if (value.is_integer()) {
            const bool is_time = std::string_view(key).ends_with("_ns");
            flags.push_back(
                fmt::format("--{} {}", flag, is_time ? format_duration(value.as_integer()) : to_json(value)));
        }
    }
    if (run.conditions["stages"] == Value(true)) {
        flags.emplace_back("--stages");
    }
    if (run.source != "import" && run.conditions["idle_limit_ns"].is_null() && !run.conditions["policy"].is_null()) {
        flags.emplace_back("--idle-limit off");
    }
    return flags;
}

}  // namespace

std::string next_step(const Comparison& comparison) {
    const Result& before = comparison.baseline.run->rounds().front().result;
    const Result& after = comparison.candidate.run->rounds().front().result;
    const std::size_t rounds = rounds_to_settle(comparison);
    // The flags of `experiment` cannot set up such threads.
    const auto has_threads = [](const Result& run) { return !run.series.empty() && run.series.front().thread; };
    if (before.kind != "latency" || has_threads(before) || has_threads(after) ||
        comparison.baseline.run->name == comparison.candidate.run->name) {
        return fmt::format("bc635ctl compare BEFORE/ AFTER/  # each a folder of {} runs", rounds);
    }
    const std::vector<std::string> first = flags_of(before);
    const std::vector<std::string> second = flags_of(after);
    std::string common = comparison.judgement.unlike ? " --force" : "";
    const auto own_flags = [](const std::vector<std::string>& own, const std::vector<std::string>& others) {
        std::string text;
        for (const std::string& flag : own) {
            text += std::ranges::count(others, flag) == 0 ? " " + flag : "";
        }
        return text;
    };
    for (const std::string& flag : first) {
        common += std::ranges::count(second, flag) > 0 ? " " + flag : "";
    }
    const std::int64_t period_ns =
        std::clamp(condition::kPeriod(before.conditions).value_or(kMillisecond), kMicrosecond, kHour);
    const bool same_flags = first == second;
    return fmt::format(
        "bc635ctl experiment --rounds {} --duration {}{} --case before{} --case after{}", rounds,
        format_duration(std::clamp(1000 * period_ns, 250 * kMillisecond, std::max(kMinute, 10 * period_ns))), common,
        same_flags ? " --setup ./undo-the-change" : own_flags(first, second),
        same_flags ? " --setup ./make-the-change" : own_flags(second, first));
}

}  // namespace bc635
