#pragma once

#include <sched.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libbc635/base/file.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

/// cyclictest's flags, as they were given.
struct CyclictestFlags {
    std::vector<int> cpus;  ///< Empty unless -a names some.
    std::vector<int> main_cpus;
    bool unpinned = false;
    bool smp = false;
    std::optional<int> threads;  ///< 0 for one on each CPU.
    std::optional<int> priority;
    int policy = SCHED_OTHER;
    bool spreads_priorities = false;

    std::int64_t interval_ns = kMillisecond;
    std::optional<std::int64_t> distance_ns;
    std::optional<std::int64_t> aligned_ns;
    std::optional<std::int64_t> second_aligned_ns;
    bool wall_clock = false;

    std::int64_t duration_ns = 0;  ///< As for the next three, 0 is none.
    std::uint64_t loops = 0;
    std::uint64_t break_above = 0;  ///< In the unit of the figures.
    std::int64_t rows = 0;

    bool locks_memory = false;
    bool leaves_idle_states = false;
    bool counts_smis = false;
    bool marks_trace = false;
    std::optional<std::int64_t> spike_ns;

    bool with_sum = false;
    bool nanoseconds = false;
    bool quiet = false;
    bool verbose = false;
    bool refreshes_on_max = false;
    Path histogram_file;
    Path json_file;
    Path output;

    bool wants_help = false;
    bool wants_version = false;

    std::int64_t unit_ns() const noexcept { return nanoseconds ? 1 : kMicrosecond; }
};

/// Throws Error, naming the flag.
CyclictestFlags parse_cyclictest_flags(std::vector<std::string> arguments);
std::string cyclictest_help();
/// Whether the word, such as "-Sp90" or "--smp", starts with a flag that cyclictest has.
bool is_cyclictest_flag(std::string_view word);

}  // namespace bc635::cli
