#include "daemon/store/recent_past.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "engine/history/packing.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/timeline.hpp"

namespace bc635::daemon {

struct PastSlice {
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
    Result outline;       ///< With empty histograms.
    std::string buckets;  ///< Packed, in about a sixth of the room.
};

namespace {

constexpr std::int64_t kShortestSliceNs = 250 * kMillisecond;
constexpr std::int64_t kAgePerLength = 10;
constexpr std::size_t kMostSlotsInSlice = 16;
constexpr std::size_t kMostSpikesInSlice = 10;  ///< Of the worst, and as many of the latest.

std::shared_ptr<const PastSlice> pack_slice(Result result, std::int64_t begin_ns, std::int64_t end_ns) {
    std::string buckets;
    for (Series& series : result.series) {
        pack_histogram(buckets, std::exchange(series.histogram, {}));
        pack_histogram(buckets, std::exchange(series.missed_histogram, {}));
        merge_timeline(series.timeline, std::exchange(series.timeline, {}), kMostSlotsInSlice);
    }
    result.spikes.thin_out(kMostSpikesInSlice);
    buckets.shrink_to_fit();
    return std::make_shared<const PastSlice>(PastSlice{begin_ns, end_ns, std::move(result), std::move(buckets)});
}

std::shared_ptr<const PastSlice> pack_newest(Result result, std::int64_t end_ns) {
    const std::int64_t begin_ns = end_ns - result.duration_ns.value_or(0);
    return pack_slice(std::move(result), begin_ns, end_ns);
}

Result unpack_slice(const PastSlice& slice) {
    Result result = slice.outline;
    std::string_view next = slice.buckets;
    for (Series& series : result.series) {
        series.histogram = unpack_histogram(next);
        series.missed_histogram = unpack_histogram(next);
    }
    return result;
}

}  // namespace

void RecentPast::add(const Result& part, std::int64_t time_ns) {
    // After a suspend, what came before it must not pass for recent.
    if (time_ns - part.duration_ns.value_or(0) - open_end_ns_ > kShortestSliceNs) {
        seal();
    }
    if (open_) {
        open_->merge(part);
    } else {
        open_ = part;
    }
    open_end_ns_ = time_ns;
    if (open_->duration_ns >= kShortestSliceNs) {
        seal();
    }
}

void RecentPast::seal() {
    if (auto result = std::exchange(open_, std::nullopt)) {
        slices_.push_back(pack_newest(std::move(*result), open_end_ns_));
        thin_out(open_end_ns_);
    }
}

void RecentPast::thin_out(std::int64_t time_ns) {
    std::erase_if(slices_, [&](const auto& slice) { return slice->end_ns <= time_ns - kDay; });
    for (std::size_t i = 1; i < slices_.size(); ++i) {
        const PastSlice& older = *slices_[i - 1];
        const PastSlice& newer = *slices_[i];
        if (newer.end_ns - older.begin_ns <= (time_ns - newer.end_ns) / kAgePerLength) {
            Result both = unpack_slice(older);
            both.merge(unpack_slice(newer));
            slices_[i - 1] = pack_slice(std::move(both), older.begin_ns, newer.end_ns);
            slices_.erase(slices_.begin() + static_cast<std::ptrdiff_t>(i));
        }
    }
}

void RecentPast::keep_only(std::int64_t duration_ns) {
    seal();
    auto first = slices_.end();
    while (first != slices_.begin() && (duration_ns -= first[-1]->outline.duration_ns.value_or(0)) >= 0) {
        --first;
    }
    slices_.erase(slices_.begin(), first);
}

PastSlices RecentPast::window(std::int64_t last_ns, std::int64_t time_ns) const {
    PastSlices inside = slices_;
    if (open_) {
        inside.push_back(pack_newest(*open_, open_end_ns_));
    }
    // The newest part may be a moment old, which the slice just before the window then makes up for.
    auto first = inside.end();
    for (std::int64_t lacking_ns = last_ns;
         first != inside.begin() && first[-1]->end_ns > time_ns - last_ns - (lacking_ns > 0 ? kShortestSliceNs : 0);) {
        lacking_ns -= (*--first)->outline.duration_ns.value_or(0);
    }
    inside.erase(inside.begin(), first);
    return inside;
}

std::size_t RecentPast::bytes() const noexcept {
    std::size_t total = 0;
    for (const auto& slice : slices_) {
        total += slice->buckets.capacity();
        for (const Series& series : slice->outline.series) {
            total += sizeof series + series.timeline.capacity() * sizeof(TimelineSlot);
        }
    }
    return total;
}

Result join_window(Result window, const PastSlices& slices, std::int64_t last_ns) {
    for (const auto& slice : slices) {
        window.merge(unpack_slice(*slice));
    }
    window.conditions.set("window_ns", last_ns);
    // What the oldest slice holds from before the window must not make up for a gap inside it.
    const std::int64_t span_ns = slices.empty() ? 0 : slices.back()->end_ns - slices.front()->begin_ns;
    const std::int64_t covered_ns =
        std::max<std::int64_t>(window.duration_ns.value_or(0) - std::max<std::int64_t>(span_ns - last_ns, 0), 0);
    const std::int64_t begin_ns = window.started_unix_ns.value_or(0) + span_ns - last_ns;
    const bool paused = std::ranges::any_of(window.events, [&](const Event& event) {
        return (event.kind == "reload_pause" || event.kind == "suspend") && event.unix_ns >= begin_ns;
    });
    // Slices are dated when they arrive, so their times alone show only the longer gaps.
    if (window.duration_ns < last_ns || paused || covered_ns < last_ns - kShortestSliceNs) {
        window.complete = false;
        window.warnings.push_back(
            fmt::format("this covers only {} of the last {}: a window reaches back to the daemon's start or the "
                        "run's at most, and leaves out a suspend or a reload's pause",
                        format_duration(covered_ns / kMillisecond * kMillisecond), format_duration(last_ns)));
    }
    return window;
}

}  // namespace bc635::daemon
