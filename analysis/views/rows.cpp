#include "analysis/views/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

using Edges = std::vector<std::int64_t>;

/// Ways to divide a decade, named by their number of rows.
enum class Ladder { k90, k35, k16, k7, k3, k1 };

/// Whether a decade that runs from 10 to 100 has an edge at this step.
bool has_rung(Ladder ladder, int step) {
    switch (ladder) {
        case Ladder::k90:
            return true;
        case Ladder::k35:
            return step % (step < 20 ? 1 : step < 50 ? 2 : 5) == 0;
        case Ladder::k16:
            return step % (step < 20 ? 2 : step < 50 ? 5 : 10) == 0;
        case Ladder::k7:
            return step == 70 || (step <= 50 && step % (step < 20 ? 5 : 10) == 0);
        case Ladder::k3:
            return step == 10 || step == 20 || step == 50;
        case Ladder::k1:
            break;
    }
    return step == 10;
}

/// Whole microseconds, from zero to decades beyond any run.
Edges ladder_edges(Ladder ladder) {
    Edges edges{0};
    for (std::int64_t tenth_ns = kMicrosecond / 10; tenth_ns < kUnbounded / 1000; tenth_ns *= 10) {
        for (int step = 10; step < 100; ++step) {
            if (has_rung(ladder, step) && step * tenth_ns % kMicrosecond == 0) {
                edges.push_back(step * tenth_ns);
            }
        }
    }
    return edges;
}

/// The body's edges up to the first of the tail's that reaches `tail_from_ns`, and the tail's from there.
Edges splice(Edges body, const Edges& tail, std::int64_t tail_from_ns) {
    const auto joint = std::ranges::lower_bound(tail, tail_from_ns);
    if (joint != tail.end()) {
        body.erase(std::ranges::lower_bound(body, *joint), body.end());
        body.insert(body.end(), joint, tail.end());
    }
    return body;
}

Edges classic_edges() {
    Edges edges;
    for (int us = 0; us <= 20; ++us) {
        edges.push_back(us * kMicrosecond);
    }
    for (const int us : {22, 24, 28, 30, 32, 35, 50, 75, 100, 250}) {
        edges.push_back(us * kMicrosecond);
    }
    return splice(edges, ladder_edges(Ladder::k3), edges.back());
}

Histogram microsecond_rows(const Histogram& histogram) {
    Histogram rows;
    for (const Bucket& bucket : histogram.buckets()) {
        const std::int64_t rest_ns = bucket.high_ns == kUnbounded ? 0 : floor_mod(-bucket.high_ns, kMicrosecond);
        rows.add({bucket.low_ns - floor_mod(bucket.low_ns, kMicrosecond), bucket.high_ns + rest_ns, bucket.count});
    }
    return rows;
}

/// A bucket that an edge would cut gets a row of its own, so that it does not swallow its neighbours.
Histogram rows_between(const Histogram& histogram, const Edges& wanted) {
    const std::vector<Bucket>& buckets = histogram.buckets();
    Edges edges;
    for (const std::int64_t edge : wanted) {
        const auto cut = std::ranges::upper_bound(buckets, edge, {}, &Bucket::high_ns);
        if (cut != buckets.end() && cut->low_ns < edge) {
            edges.insert(edges.end(), {cut->low_ns, cut->high_ns});
        } else {
            edges.push_back(edge);
        }
    }
    std::ranges::sort(edges);
    return histogram.rebucket(edges);
}

Histogram fitted_rows(const Histogram& histogram, std::size_t most_rows) {
    using enum Ladder;
    // Body and tail, finest first. The tail gives way first, since it has few samples over a long range.
    constexpr std::array<std::pair<Ladder, Ladder>, 11> kChoices{{{k90, k35},
                                                                  {k35, k16},
                                                                  {k35, k7},
                                                                  {k35, k3},
                                                                  {k16, k7},
                                                                  {k16, k3},
                                                                  {k7, k7},
                                                                  {k7, k3},
                                                                  {k3, k3},
                                                                  {k3, k1},
                                                                  {k1, k1}}};
    constexpr std::array<Quantile, 2> kTailStarts{{{990'000'000}, {900'000'000}}};
    Histogram rows = microsecond_rows(histogram);
    for (const auto& [body, tail] : kChoices) {
        for (const Quantile tail_start : kTailStarts) {
            if (rows.buckets().size() <= most_rows) {
                return rows;
            }
            const std::int64_t tail_ns = histogram.at_rank(rank_of(tail_start, histogram.count())).value().high_ns;
            rows = rows_between(histogram, splice(ladder_edges(body), ladder_edges(tail), tail_ns));
        }
    }
    return rows;
}

}  // namespace

Histogram choose_rows(const Histogram& histogram, RowScale scale, std::size_t most_rows) {
    switch (scale) {
        case RowScale::kOneMicrosecond:
            return microsecond_rows(histogram);
        case RowScale::kClassic:
            return rows_between(histogram, classic_edges());
        case RowScale::kLog:
            return rows_between(histogram, ladder_edges(Ladder::k3));
        case RowScale::kFitted:
            break;
    }
    return fitted_rows(histogram, most_rows);
}

std::string log_bar(std::uint64_t count, std::uint64_t largest_count, std::size_t width) {
    if (count == 0) {
        return "";
    }
    const double share = std::log(count) / std::log(std::max<std::uint64_t>(largest_count, 10));
    std::string bar(1 + std::lround(share * static_cast<double>(width - 1)), '#');
    return bar;
}

}  // namespace bc635
