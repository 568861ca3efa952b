// What makes two spikes one culprit's, and how their details are joined.
#pragma once

#include <bc635/spikes.hpp>

#include <string>
#include <vector>

namespace bc635 {

/// To the limits that Cause and Spike state.
void cut_text(std::string& text, std::size_t most_bytes);
void cut_stack(std::vector<std::string>& stack);
void cut_details(Spike& spike);

/// The owner of a timer interrupt in which only the sampler's alarm and its guard ran.
inline constexpr const char* kOwnTimers = "the sampler's own timers";

/// How many of the inner frames are known to be the kernel's, by a way into it that the stack shows.
std::size_t kernel_depth(const std::vector<std::string>& stack);

/// A culprit with this one spike.
Culprit culprit_of(const Spike& spike);
/// The numbers in an owner, such as IDs and counts, make no difference.
bool same_culprit(const Culprit& one, const Culprit& other);
void absorb_culprit(Culprit& culprit, const Culprit& more);

std::uint64_t spikes_with_stacks(const Culprit& culprit);
/// The frames that are one further in than these, or else the outermost, each alone in a share. Most spikes first.
std::vector<StackShare> frames_inside(const Culprit& culprit, const std::vector<std::string>& outer);
/// The run of frames that two thirds of the culprit's stacks have, the kernel's before any other. It may be empty.
StackShare usual_stack(const Culprit& culprit);

}  // namespace bc635
