#include "engine/system/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

using CpuMask = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;

std::vector<int> allowed_cpus() {
    CpuMask mask{};
    sched_getaffinity(0, sizeof mask, mask.data());
    std::vector<int> cpus;
    for (int cpu = 0; cpu < kMostCpus; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

/// The kernel cuts a request for every CPU down to those.
std::vector<int> cpus_of_cpuset() {
    const std::vector<int> own = allowed_cpus();
    std::vector<int> cpus(kMostCpus);
    std::iota(cpus.begin(), cpus.end(), 0);
    pin_this_thread(cpus);
    cpus = allowed_cpus();
    pin_this_thread(own);
    return cpus;
}

std::vector<int> without(std::vector<int> cpus, const std::vector<int>& others) {
    std::erase_if(cpus, [&](int cpu) { return std::ranges::find(others, cpu) != others.end(); });
    return cpus;
}

void sort_without_repeats(std::vector<int>& cpus) {
    std::ranges::sort(cpus);
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
}

}  // namespace

std::vector<int> parse_cpu_list(std::string_view text) {
    if (is_word(text, "all")) {
        return cpus_of_cpuset();
    }
    std::vector<int> cpus;
    for (const std::string_view range : split(text, ',')) {
        const std::vector<std::string_view> ends = split(range, '-');
        const std::int64_t first = to_integer(trim(ends.front())).value_or(-1);
        const std::int64_t last = to_integer(trim(ends.back())).value_or(-1);
        if (ends.size() > 2 || first < 0 || last < first || last >= kMostCpus) {
            throw bad_input("{} is not a list of CPUs from 0 to {}; write it like 1 or 0,2-3, or all", quote(text),
                            kMostCpus - 1);
        }
        for (std::int64_t cpu = first; cpu <= last; ++cpu) {
            cpus.push_back(static_cast<int>(cpu));
        }
        sort_without_repeats(cpus);
    }
    return cpus;
}

std::string format_cpu_list(const std::vector<int>& cpus) {
    std::vector<std::string> ranges;
    for (std::size_t first = 0; first < cpus.size();) {
        std::size_t last = first;
        while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) {
            ++last;
        }
        ranges.push_back(last == first ? std::to_string(cpus[first]) : fmt::format("{}-{}", cpus[first], cpus[last]));
        first = last + 1;
    }
    return join(ranges, ",");
}

/// An empty list reads as nothing or as "(null)", depending on the file.
std::vector<int> read_cpu_list(const Path& path) {
    const std::string text = read_attribute(path).value_or("");
    return text.empty() || !is_digit(text.front()) ? std::vector<int>{} : parse_cpu_list(text);
}

CpuSets read_cpu_sets(const Path& sysfs) {
    const Path folder = sysfs / "devices/system/cpu";
    CpuSets sets{.online = read_cpu_list(folder / "online"),
                 .allowed = allowed_cpus(),
                 .isolated = read_cpu_list(folder / "isolated")};
    for (const int cpu : read_cpu_list(folder / "nohz_full")) {
        sets.isolated.push_back(cpu);
    }
    sort_without_repeats(sets.isolated);
    return sets;
}

std::vector<int> choose_cpus(const CpuSets& sets, bool skip_isolated, bool only_one) {
    std::vector<int> cpus = skip_isolated ? without(sets.allowed, sets.isolated) : sets.allowed;
    if (cpus.empty()) {
        throw environment_error("every CPU that this process may use ({}) is isolated; name one with --cpus",
                                format_cpu_list(sets.allowed));
    }
    return only_one ? std::vector<int>{cpus.back()} : cpus;
}

bool pin_thread(pid_t thread, std::span<const int> cpus) noexcept {
    CpuMask mask{};
    for (const int cpu : cpus) {
        CPU_SET_S(cpu, sizeof mask, mask.data());
    }
    return sched_setaffinity(thread, sizeof mask, mask.data()) == 0;
}

void avoid_cpus(const std::vector<int>& cpus) {
    const std::vector<int> others = without(allowed_cpus(), cpus);
    if (!others.empty()) {
        pin_this_thread(others);
    }
}

}  // namespace bc635
