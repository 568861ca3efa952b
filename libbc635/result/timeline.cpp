#include "libbc635/result/timeline.hpp"

#include <algorithm>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

void add_slot(std::vector<TimelineSlot>& timeline, const TimelineSlot& slot, std::int64_t length_ns) {
    const std::int64_t start_ns = slot.start_unix_ns - floor_mod(slot.start_unix_ns, length_ns);
    const auto place = std::ranges::lower_bound(timeline, start_ns, {}, &TimelineSlot::start_unix_ns);
    if (place == timeline.end() || place->start_unix_ns != start_ns) {
        timeline.insert(place, {start_ns, length_ns, slot.count, slot.max_ns});
    } else {
        place->count += slot.count;
        place->max_ns = std::max(place->max_ns, slot.max_ns);
    }
}

void coarsen(std::vector<TimelineSlot>& timeline, std::int64_t length_ns) {
    std::vector<TimelineSlot> coarse;
    for (const TimelineSlot& slot : timeline) {
        add_slot(coarse, slot, length_ns);
    }
    timeline = std::move(coarse);
}

}  // namespace

void merge_timeline(std::vector<TimelineSlot>& timeline, const std::vector<TimelineSlot>& more,
                    std::size_t most_slots) {
    for (const TimelineSlot& slot : more) {
        if (!timeline.empty() && timeline.front().length_ns < slot.length_ns) {
            coarsen(timeline, slot.length_ns);
        }
        add_slot(timeline, slot, timeline.empty() ? slot.length_ns : timeline.front().length_ns);
        while (timeline.size() > most_slots) {
            coarsen(timeline, 2 * timeline.front().length_ns);
        }
    }
}

}  // namespace bc635
