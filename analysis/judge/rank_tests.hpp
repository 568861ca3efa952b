// Wilcoxon's tests with the Hodges-Lehmann estimate: signed ranks for pairs, and rank sums otherwise.
#pragma once

#include <cstddef>
#include <vector>

namespace bc635 {

/// One figure of every round of both sides. Pairs have the same place.
struct TwoSamples {
    std::vector<double> baseline;
    std::vector<double> candidate;
};

/// How far the candidate lies above the baseline.
struct RankEstimate {
    double shift = 0;
    double low = 0;  ///< The 95% interval.
    double high = 0;
    double p_value = 1;        ///< Two-sided. Exact up to 50 rounds a side, and too high where there are ties.
    double joint_p_value = 1;  ///< The chance that any figure of the family would stand out as much.
    double detectable = 0;     ///< About the smallest shift that would have been proven.

    bool proven() const noexcept { return joint_p_value <= kFalseVerdictRate && (low > 0 || high < 0); }

    /// Below the usual 5%, since rounds that follow each other are not quite independent.
    static constexpr double kFalseVerdictRate = 0.025;
};

/// With fewer, chance alone too often puts every round of one side above the other's.
constexpr std::size_t fewest_rounds(bool paired) {
    return paired ? 7 : 5;
}

/// Tests a family of figures, all with the same rounds, and at least `fewest_rounds` a side. The joint p-values come
/// from swapping whole rounds, so figures that move together cost no more than one does.
std::vector<RankEstimate> rank_tests(const std::vector<TwoSamples>& family, bool paired);

/// The estimate alone.
double typical_shift(const TwoSamples& samples, bool paired);

/// There must be at least one value.
double median_of(std::vector<double> values);

}  // namespace bc635
