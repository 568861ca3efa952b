#pragma once

#include <bc635/result.hpp>

#include <string>

namespace bc635 {

/// One line on the spikes and their chief culprit; nothing for a result that logged none and was not asked to.
std::string spike_headline(const Result& result);

/// The ranked culprits, the worst spikes and the latest, each at most `most_listed`.
std::string format_spikes(const Result& result, std::size_t most_listed);

}  // namespace bc635
