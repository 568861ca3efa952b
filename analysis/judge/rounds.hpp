#pragma once

#include <bc635/result.hpp>

#include <span>
#include <string>
#include <vector>

namespace bc635 {

inline constexpr std::size_t kMostRounds = 999;

/// A result, with what the user called it.
struct NamedResult {
    std::string name;
    Result result;                    ///< Of a folder, the sum of its rounds: for showing, and never for judging.
    std::vector<NamedResult> folder;  ///< A folder's runs, in order of time.
    bool is_day = false;              ///< Of history. Neighbouring days drift together.

    /// The units of evidence: the folder's runs, or else this one.
    std::span<const NamedResult> rounds() const { return folder.empty() ? std::span(this, 1) : std::span(folder); }
};

/// Makes one side of several runs. Copies are left out, with a warning.
NamedResult gather_rounds(std::string name, std::vector<NamedResult> runs);

/// Makes one side of a span of history, with its whole days as the rounds.
NamedResult gather_days(std::string name, Result span, std::vector<Result> days);
/// Makes each span one run again, unless every side has enough rounds for a test.
void require_enough_days(std::vector<NamedResult>& sides);

/// A round's part of one of its folder's series, which is empty if it has none. A thread is found by its number,
/// and otherwise by its column, from 1.
Series part_in(const Result& round, const Series& sum, std::size_t column);

/// Whether each round of one side was measured next to the other side's round of that place.
bool alternate(const NamedResult& one, const NamedResult& other);

}  // namespace bc635
