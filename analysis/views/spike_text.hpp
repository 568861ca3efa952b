#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

#include "libbc635/result/spike_writer.hpp"

/// Spikes and their culprits in words. All that is returned is printable.
namespace bc635 {

/// To the microsecond, once that leaves three digits.
std::string spike_length(std::int64_t ns);
/// "task: backup [812], fifo 90" and "task: backup, fifo 90, in poll()".
std::string cause_title(const Cause& cause);
std::string culprit_title(const Culprit& culprit);
/// Those of a twentieth of the spike or more, and always the largest.
std::vector<Cause> notable_causes(const Spike& spike);
/// The largest cause of the series' worst sample, if that was a spike and was traced.
const Cause* cause_of_worst(const Result& result, const Series& series);

/// A labelled line below a cause or a culprit.
struct Detail {
    std::string label;
    std::vector<std::string> parts;  ///< A stack's frames, innermost first; otherwise one.
};
std::vector<Detail> details_of(const Cause& cause);
/// The owner, the usual stack, where the stacks part, and the advice.
std::vector<Detail> details_of(const Culprit& culprit, const Result& result);

/// "8 above 200us".
std::string count_of_spikes(const Result& result);
/// One line on the spikes and their chief culprit; nothing for a result that logged none and was not asked to.
std::string spike_headline(const Result& result);
/// These culprits of the result, each with its details.
std::string format_culprits(const Result& result, const std::vector<Culprit>& culprits);
/// The ranked culprits, the worst spikes and the latest, each at most `most_listed`.
std::string format_spikes(const Result& result, std::size_t most_listed);

/// What `bc635ctl spikes --json` prints.
Value spike_report(const Result& result, std::size_t most_listed = kSpikesListed);

/// For flame graph tools: a line for each stack of each culprit, with its spikes or with its own nanoseconds.
std::string folded_stacks(const Result& result, bool by_time);

}  // namespace bc635
