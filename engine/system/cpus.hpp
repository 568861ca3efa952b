#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libbc635/base/file.hpp"

namespace bc635 {

inline constexpr int kMostCpus = 8192;

/// Reads "0,2-3" into rising numbers without repeats. "all" is the whole cpuset, whatever the affinity. Throws Error.
std::vector<int> parse_cpu_list(std::string_view text);
std::string format_cpu_list(const std::vector<int>& cpus);
/// From a file in sysfs; none if it cannot be read.
std::vector<int> read_cpu_list(const Path& path);

struct CpuSets {
    std::vector<int> online;
    std::vector<int> allowed;   ///< This thread's affinity.
    std::vector<int> isolated;  ///< By isolcpus or nohz_full.
};

CpuSets read_cpu_sets(const Path& sysfs = "/sys");

/// The CPUs to measure when the user names none: all that are allowed, or with `only_one` the last of them, since CPU 0
/// carries most of a machine's housekeeping.
std::vector<int> choose_cpus(const CpuSets& sets, bool skip_isolated, bool only_one);

/// Confines a thread. False, with errno set, if the kernel refuses.
bool pin_thread(pid_t thread, std::span<const int> cpus) noexcept;
inline bool pin_this_thread(std::span<const int> cpus) noexcept {
    return pin_thread(0, cpus);
}
/// Moves the calling thread off these CPUs, if that leaves it any.
void avoid_cpus(const std::vector<int>& cpus);

}  // namespace bc635
