#include "engine/history/feed.hpp"

#include <algorithm>
#include <utility>

#include "engine/history/slices.hpp"
#include "libbc635/result/conditions.hpp"

namespace bc635 {

void HistoryFeed::add(const std::string& measurement, const Result& part, const Result& overdue) {
    Track& track = tracks_[measurement];
    const std::int64_t begin_ns = part.started_unix_ns.value_or(0);
    const std::int64_t end_ns = begin_ns + part.duration_ns.value_or(0);
    const std::int64_t second = floor_div(begin_ns + (end_ns - begin_ns) / 2, kSecond);
    std::string gap_before = std::exchange(track.gap_after, {});
    for (const Event& event : part.events) {
        waiting_.events.emplace_back(measurement, event);
        if (event.kind == "reload_pause") {
            gap_before = event.kind;
        } else if (track.gap_after.empty() && (event.kind == "suspend" || event.kind == "clock_step") &&
                   event.amount_ns > 0) {
            track.gap_after = event.kind;  // This part is dated by its start, and the next by the new time.
        }
    }
    if (track.open && (second != track.second || !gap_before.empty() || !changed_settings(*track.open, part).empty())) {
        seal(track);
    }
    if (track.open) {
        track.open->merge(part);
    } else {
        track.open = part;
        track.slice = {measurement, begin_ns, end_ns, gap_before};
        track.second = second;
    }
    track.slice.end_ns = std::max(track.slice.begin_ns, end_ns);
    track.stall.reset();
    if (!overdue.series.empty()) {
        Result stall{.label = part.label, .source = part.source, .simulated = part.simulated, .duration_ns = 0};
        stall.conditions = part.conditions;
        clear_counters(stall.conditions);
        stall.merge(overdue);
        track.stall = {measurement, end_ns - 1, end_ns, "", pack_result(std::move(stall), end_ns - 1)};
    }
}

void HistoryFeed::add(const Incident& incident) {
    std::erase_if(waiting_.incidents, [&](const Incident& old) {
        return old.start_ns == incident.start_ns && old.kind == incident.kind &&
               old.measurement == incident.measurement;
    });
    waiting_.incidents.push_back(incident);
}

void HistoryFeed::seal(Track& track) {
    if (auto result = std::exchange(track.open, std::nullopt)) {
        result->spikes.thin_out(kSliceLevels[0].spikes);
        track.slice.packed = pack_result(std::move(*result), track.slice.begin_ns);
        waiting_.slices.push_back(std::move(track.slice));
        trim();
    }
}

HistoryBatch HistoryFeed::take() {
    for (auto& [name, track] : tracks_) {
        seal(track);
        if (track.stall) {
            waiting_.stalls.push_back(*track.stall);
        }
    }
    // Applications' loops come and go.
    std::erase_if(tracks_, [](const auto& one) { return !one.second.stall && one.second.gap_after.empty(); });
    return std::exchange(waiting_, {});
}

void HistoryFeed::put_back(HistoryBatch batch) {
    std::swap(batch, waiting_);
    waiting_.stalls.clear();
    std::ranges::move(batch.slices, std::back_inserter(waiting_.slices));
    std::ranges::move(batch.events, std::back_inserter(waiting_.events));
    std::ranges::move(batch.gaps, std::back_inserter(waiting_.gaps));
    std::ranges::move(batch.readings, std::back_inserter(waiting_.readings));
    for (const Incident& incident : batch.incidents) {
        add(incident);
    }
    trim();
}

void HistoryFeed::trim() {
    const auto keep_latest = [](auto& records) {
        records.erase(records.begin(), records.end() - std::min<std::ptrdiff_t>(std::ssize(records), kMostRecords));
    };
    keep_latest(waiting_.events);
    keep_latest(waiting_.incidents);
    keep_latest(waiting_.gaps);
    keep_latest(waiting_.readings);
    auto& slices = waiting_.slices;
    std::size_t bytes = 0;
    for (const NewSlice& slice : slices) {
        bytes += slice.packed.capacity();
    }
    // A measurement's newest slice stays, to carry the gap.
    for (auto slice = slices.begin(); bytes > kMostBytes && slice != slices.end();) {
        const auto next = std::ranges::find(slice + 1, slices.end(), slice->measurement, &NewSlice::measurement);
        if (next == slices.end()) {
            ++slice;
            continue;
        }
        next->gap_before = "unwritten";
        bytes -= slice->packed.capacity();
        slice = slices.erase(slice);
    }
}

}  // namespace bc635
