#include "analysis/judge/rank_tests.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "libbc635/base/lists.hpp"

namespace bc635 {
namespace {

using Doubles = std::vector<double>;

/// Without a change, the chance that at most so many of the `shifts_of` are negative.
class RankLaw {
public:
    RankLaw(std::size_t n, std::size_t m, bool paired) : total_(paired ? n * (n + 1) / 2 : n * m) {
        constexpr std::size_t kMostExact = 50;
        deviation_ = std::sqrt(static_cast<double>(total_ * (paired ? 2 * n + 1 : n + m + 1)) / 12);
        if (std::max(n, m) <= kMostExact) {
            exact_ = paired ? subset_sums(n) : interleavings(n, m);
            std::partial_sum(exact_.begin(), exact_.end(), exact_.begin());
        }
    }

    std::size_t total() const { return total_; }

    double at_most(std::size_t count) const {
        const double from_middle = static_cast<double>(total_) / 2 - static_cast<double>(count) - 0.5;
        return exact_.empty() ? std::erfc(from_middle / deviation_ / std::sqrt(2.0)) / 2
                              : exact_[count] / exact_.back();
    }

private:
    /// The subsets of 1..n, by their sum.
    Doubles subset_sums(std::size_t n) const {
        Doubles ways(total_ + 1);
        ways[0] = 1;
        for (std::size_t rank = 1; rank <= n; ++rank) {
            for (std::size_t sum = total_; sum >= rank; --sum) {
                ways[sum] += ways[sum - rank];
            }
        }
        return ways;
    }

    /// The orders of n and m rounds, by the pairs that are inverted: partitions into at most n parts of at most m.
    Doubles interleavings(std::size_t n, std::size_t m) const {
        std::vector<Doubles> by_parts(n + 1, Doubles(total_ + 1));
        by_parts[0][0] = 1;
        for (std::size_t part = 0; part <= m; ++part) {
            for (std::size_t parts = 1; parts <= n; ++parts) {
                for (std::size_t sum = part; sum <= total_; ++sum) {
                    by_parts[parts][sum] += by_parts[parts - 1][sum - part];
                }
            }
        }
        return by_parts[n];
    }

    std::size_t total_;
    double deviation_ = 0;
    Doubles exact_;
};

Doubles differences_of(const TwoSamples& samples) {
    Doubles differences;
    std::ranges::transform(samples.candidate, samples.baseline, std::back_inserter(differences), std::minus{});
    return differences;
}

/// The means of any two pairs' differences, or the differences between any two rounds.
Doubles shifts_of(const TwoSamples& samples, bool paired) {
    const Doubles outer = paired ? differences_of(samples) : samples.candidate;
    Doubles shifts;
    for (std::size_t i = 0; i < outer.size(); ++i) {
        for (std::size_t k = 0; k < (paired ? i + 1 : samples.baseline.size()); ++k) {
            shifts.push_back(paired ? (outer[i] + outer[k]) / 2 : outer[i] - samples.baseline[k]);
        }
    }
    return shifts;
}

double nth_smallest(Doubles& values, std::size_t place) {
    std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(place));
    return values[place];
}

/// From 1. Ties share the mean of their ranks.
Doubles ranks_of(const Doubles& values) {
    Doubles sorted = values;
    std::ranges::sort(sorted);
    return mapped(values, [&](double value) {
        const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
        return static_cast<double>((first - sorted.begin()) + (last - sorted.begin()) + 1) / 2;
    });
}

/// Each round's part in the statistic, which is their sum with the signs of an arrangement. The ranks make it a whole
/// number from -total to total. Among hundreds of figures one nearly always reaches that end by chance, so Student's t
/// adds a fraction that breaks the ties.
Doubles weights_of(const TwoSamples& samples, bool paired) {
    Doubles values = paired ? differences_of(samples) : samples.baseline;
    if (!paired) {
        values.insert(values.end(), samples.candidate.begin(), samples.candidate.end());
    }
    const auto count = static_cast<double>(values.size());
    const double centre = paired ? 0 : std::reduce(values.begin(), values.end()) / count;
    Doubles sizes = values;
    double squares = 0;
    for (double& size : sizes) {
        squares += (size - centre) * (size - centre);
        size = paired ? std::abs(size) : size;
    }
    Doubles weights = ranks_of(sizes);
    const double tie_break = squares > 1e-18 ? 0.2 / std::sqrt(count * squares) : 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const double sign = values[i] == 0 ? 0 : std::copysign(1, values[i]);
        weights[i] = (paired ? sign * weights[i] : weights[i] - (count + 1) / 2) + tie_break * (values[i] - centre);
    }
    return weights;
}

/// Ways to deal the rounds to the sides, as a sign for each weight. The first is how they were really dealt.
std::vector<Doubles> arrangements(std::size_t n, std::size_t m, bool paired) {
    constexpr std::size_t kMostSignsInFull = 12;
    Doubles signs(paired ? 0 : n, -1);
    signs.resize(signs.size() + m, 1);
    std::vector<Doubles> all{signs};
    std::mt19937_64 random(635);  // The same rounds always get the same answer.
    const bool in_full = signs.size() <= kMostSignsInFull;
    for (unsigned bits = 0; bits + 1 < 1U << std::min(signs.size(), kMostSignsInFull); ++bits) {
        for (std::size_t i = 0; i < signs.size(); ++i) {
            if (in_full || paired) {
                signs[i] = ((in_full ? bits >> i : random()) & 1) != 0 ? 1 : -1;
            } else {
                std::swap(signs[i], signs[random() % (i + 1)]);
            }
        }
        if (!in_full || (signs != all.front() && (paired || std::popcount(bits) == static_cast<int>(m)))) {
            all.push_back(signs);
        }
    }
    return all;
}

double statistic(const Doubles& weights, const Doubles& signs) {
    return std::abs(std::inner_product(weights.begin(), weights.end(), signs.begin(), 0.0));
}

}  // namespace

double median_of(Doubles values) {
    const double upper = nth_smallest(values, values.size() / 2);
    return (nth_smallest(values, (values.size() - 1) / 2) + upper) / 2;
}

double typical_shift(const TwoSamples& samples, bool paired) {
    return median_of(shifts_of(samples, paired));
}

std::vector<RankEstimate> rank_tests(const std::vector<TwoSamples>& family, bool paired) {
    if (family.empty()) {
        return {};
    }
    const std::size_t n = family.front().baseline.size();
    const std::size_t m = family.front().candidate.size();
    const std::vector<Doubles> deals = arrangements(n, m, paired);
    Doubles observed;
    Doubles largest(deals.size());
    for (const TwoSamples& samples : family) {
        const Doubles weights = weights_of(samples, paired);
        observed.push_back(statistic(weights, deals.front()));
        for (std::size_t i = 0; i < deals.size(); ++i) {
            largest[i] = std::max(largest[i], statistic(weights, deals[i]));
        }
    }
    std::ranges::sort(largest, std::greater{});

    const RankLaw law(n, m, paired);
    const auto against = [&](double score) { return (law.total() - static_cast<std::size_t>(std::lround(score))) / 2; };
    std::size_t outside = 0;
    while (law.at_most(outside + 1) < 0.025) {
        ++outside;
    }
    const auto chances = static_cast<double>(deals.size());
    const std::size_t tolerated =
        std::min(against(largest[static_cast<std::size_t>(chances * RankEstimate::kFalseVerdictRate)]), outside);
    std::vector<RankEstimate> estimates;
    for (std::size_t i = 0; i < family.size(); ++i) {
        Doubles shifts = shifts_of(family[i], paired);
        const std::size_t last = shifts.size() - 1;
        const auto as_large = std::ranges::upper_bound(largest, observed[i] - 1e-9, std::greater{}) - largest.begin();
        estimates.push_back({median_of(shifts), nth_smallest(shifts, outside), nth_smallest(shifts, last - outside),
                             std::min(2 * law.at_most(against(observed[i])), 1.0),
                             static_cast<double>(as_large) / chances,
                             (nth_smallest(shifts, last - tolerated) - nth_smallest(shifts, tolerated)) / 2});
    }
    return estimates;
}

}  // namespace bc635
