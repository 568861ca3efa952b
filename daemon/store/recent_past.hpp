#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace bc635::daemon {

struct PastSlice;
/// Oldest first. Slices never change, so any thread may read them.
using PastSlices = std::vector<std::shared_ptr<const PastSlice>>;

/// The last day of a run, in slices that grow with their age: none is joined to be longer than a tenth of it. So there
/// are only about 170, and a window overshoots by a tenth at most. Callers give the time, on a clock that never steps.
class RecentPast {
public:
    /// Adds the part of the run that ends now.
    void add(const Result& part, std::int64_t time_ns);
    /// What is added next goes into a new slice.
    void seal();
    /// Forgets every slice that is not wholly within this much of the latest measuring.
    void keep_only(std::int64_t duration_ns);

    /// The slices that reach into the window. It copies no more than the newest one.
    PastSlices window(std::int64_t last_ns, std::int64_t time_ns) const;

    std::size_t slice_count() const noexcept { return slices_.size(); }
    /// What the histograms and timelines take.
    std::size_t bytes() const noexcept;

private:
    void thin_out(std::int64_t time_ns);

    PastSlices slices_;
    std::optional<Result> open_;
    std::int64_t open_end_ns_ = 0;
};

/// Adds the slices to an empty run. Its start and duration are what it really covers, and it is incomplete if
/// that is too little or has gaps.
Result join_window(Result window, const PastSlices& slices, std::int64_t last_ns);

}  // namespace bc635::daemon
