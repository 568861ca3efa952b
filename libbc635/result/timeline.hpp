#pragma once

#include <bc635/result.hpp>

#include <vector>

namespace bc635 {

inline constexpr std::size_t kMostTimelineSlots = 512;

/// Adds the slots to a timeline. Slots lie on a grid of their own length, which doubles whenever there are too many.
void merge_timeline(std::vector<TimelineSlot>& timeline, const std::vector<TimelineSlot>& more,
                    std::size_t most_slots = kMostTimelineSlots);

}  // namespace bc635
