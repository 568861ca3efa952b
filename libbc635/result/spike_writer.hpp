#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

namespace bc635 {

inline constexpr std::size_t kSpikesListed = 10;

Value spikes_value(const std::vector<Spike>& spikes);
Value culprits_value(const std::vector<Culprit>& culprits);

/// At most this many: the worst first, or the latest first.
std::vector<Spike> worst_spikes(const SpikeLog& log, std::size_t most);
std::vector<Spike> latest_spikes(const SpikeLog& log, std::size_t most);
/// The warning that says why the spikes have no causes, if there is one.
std::optional<std::string> no_causes_warning(const Result& result);

}  // namespace bc635
