#include "analysis/judge/rank_tests.hpp"

#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

// The expected values are SciPy 1.18's: wilcoxon and mannwhitneyu with method="exact", and for the intervals the order
// statistics at the 2.5% quantile of its distributions, as R's wilcox.test takes them.
TwoSamples first_rounds(std::ptrdiff_t n, std::ptrdiff_t m) {
    const std::vector before{7.1, 8.3, 6.9, 7.7, 9.4, 7.25, 8.05, 6.5, 7.45, 8.8, 7.9, 8.6, 6.7, 9.1};
    const std::vector after{8.02, 8.11, 8.57, 8.33, 11.9, 6.87, 9.21, 7.95, 7.98, 10.73, 8.14, 10.7, 7.53, 8.98};
    return {{before.begin(), before.begin() + n}, {after.begin(), after.begin() + m}};
}

void expect_estimate(const TwoSamples& samples, bool paired, const RankEstimate& expected) {
    const RankEstimate found = rank_tests({samples}, paired).front();
    EXPECT_NEAR(found.shift, expected.shift, 1e-12);
    EXPECT_NEAR(found.low, expected.low, 1e-12);
    EXPECT_NEAR(found.high, expected.high, 1e-12);
    EXPECT_NEAR(found.p_value, expected.p_value, 1e-12);
    // Alone in its family, only the breaking of ties and the sampling of arrangements set the two apart.
    EXPECT_NEAR(found.joint_p_value, expected.p_value, 0.002 + expected.p_value / 2.5);
}

}  // namespace

TEST(RankTests, SignedRanksAgreeWithSciPy) {
    expect_estimate(first_rounds(7, 7), true, {0.9075, -0.19, 1.83, 0.078125});
    expect_estimate(first_rounds(10, 10), true, {1.04, 0.365, 1.69, 0.009765625});
    expect_estimate(first_rounds(14, 14), true, {0.92, 0.385, 1.51, 0.0023193359375});
}

TEST(RankTests, RankSumsAgreeWithSciPy) {
    expect_estimate(first_rounds(5, 5), false, {0.92, -1.07, 4.2, 0.2222222222222222});
    expect_estimate(first_rounds(6, 9), false, {0.81, -0.35, 1.51, 0.2721278721278721});
    expect_estimate(first_rounds(14, 14), false, {0.8, -0.07, 1.63, 0.07666362553157546});
}

TEST(RankTests, ManyRoundsAgreeWithSciPysApproximation) {
    TwoSamples samples;
    for (int i = 0; i < 60; ++i) {
        samples.baseline.push_back(std::sin(i));
        samples.candidate.push_back(std::sin(i * 1.7 + 0.3) + 0.25);
    }
    EXPECT_NEAR(rank_tests({samples}, true).front().p_value, 0.12662862151575333, 1e-9);
    EXPECT_NEAR(rank_tests({samples}, false).front().p_value, 0.061325715138465325, 1e-9);
}

TEST(RankTests, FiguresThatMoveTogetherCostNoMoreThanOne) {
    const TwoSamples samples = first_rounds(10, 10);
    EXPECT_EQ(rank_tests(std::vector(100, samples), true).back().joint_p_value,
              rank_tests({samples}, true).front().joint_p_value);
}

}  // namespace bc635::samples
