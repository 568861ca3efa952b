// The time in which a sampler had the CPU, and the kernel saw nothing else run.
#pragma once

#include <bc635/spikes.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

inline constexpr std::string_view kWayBackName = "usual way back to user space";

/// Learns how long one sampler takes from having the CPU to taking its sample.
class WayBack {
public:
    /// Takes the causes of a sample that was not chosen for being late.
    void learn(const std::vector<Cause>& causes);
    /// Moves the median of the latest from the remainder to a cause of its own. Until that is known, the remainder's
    /// owner says that it is still in there.
    void take_out(std::vector<Cause>& causes) const;

private:
    std::deque<std::int64_t> latest_ns_;
};

struct HiddenTimeReading {
    std::int64_t time_ns = 0;
    std::map<int, std::int64_t> steal_ns;  ///< By CPU, where it is reported.
    std::optional<std::uint64_t> smis;
};

/// What the counters of the hypervisor and the firmware did between the readings; empty if there are none.
std::string describe_hidden_time(const HiddenTimeReading& before, const HiddenTimeReading& after, int cpu);

}  // namespace bc635
