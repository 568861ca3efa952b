// Like with like: which samples of the two sides may be held against each other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/judge/rounds.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {

/// One series of one round, on one CPU or summed over several.
struct Round {
    const NamedResult* run = nullptr;
    Series series;
    /// Only of `probe noise`. Its samples are gaps, so a noisier CPU can have lower percentiles, and the quietest none.
    std::optional<double> watched_ns;
    std::size_t parts = 0;  ///< The CPUs or columns in it.

    /// As a share of the time that was watched.
    double time_lost() const {
        return static_cast<double>(series.count()) * series.mean_ns.value_or(0) / watched_ns.value_or(1);
    }
};

struct Contest {
    std::optional<int> cpu;  ///< Nothing where CPUs are pooled.
    std::vector<Round> baseline;
    std::vector<Round> candidate;
    std::optional<int> thread;  ///< Where threads share a CPU, and are judged one by one.

    /// Of one among several: "CPU 3", or "T2".
    std::string place() const;
    std::string_view things() const { return counted_things(candidate.front().run->result); }
};

/// What a side did not measure.
struct Hole {
    std::optional<int> cpu;
    std::string reason;
};

struct Matchup {
    /// The first has all the CPUs that are compared. The CPUs or threads that both sides have follow, if there are
    /// several. There is none if a side has no samples.
    std::vector<Contest> contests;
    std::vector<Hole> holes;
    std::size_t baseline_rounds = 1;
    std::size_t candidate_rounds = 1;
    bool paired = false;
    bool counts_missed = true;  ///< Otherwise a tool did not count them, and they are left out of both sides.

    /// The contests of single CPUs, or else the only one.
    std::span<const Contest> apart() const { return std::span(contests).subspan(contests.size() > 1 ? 1 : 0); }
    bool has_enough_rounds() const;
    bool is_one_run_a_side() const { return baseline_rounds == 1 && candidate_rounds == 1; }
};

/// The pools are of the sides' own series. The candidate's is empty if it lacks the series.
Matchup match(const NamedResult& baseline, const Pool& before, const NamedResult& candidate, const Pool& after);

/// Each round's part of a pool of the side's own series.
std::vector<Round> rounds_of(const NamedResult& side, const Pool& pool);

/// The samples of all these rounds.
Series sum_of(const std::vector<Round>& rounds);
/// The candidate's median round over the baseline's. A longer round meets more bursts, and so has a worse tail.
double length_ratio(const Contest& contest);
inline constexpr double kLikeLength = 1.5;
/// Whether a round has no histogram.
bool has_summary(const Contest& contest);
/// Whether both sides hold the very same samples.
bool identical(const Contest& contest);

/// How long the series' CPU was watched for gaps; nothing if it was not.
std::optional<double> time_watched_ns(const Result& result, const Series& series);

}  // namespace bc635
