#pragma once

#include <bc635/spikes.hpp>
#include <bc635/value.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/system/interrupts.hpp"

namespace bc635 {

/// Who took the time of the gaps, in bounded space.
class NoiseSources {
public:
    /// The causes of one gap.
    void add(const std::vector<Cause>& causes);
    /// The largest first. Those that are not named are summed by kind, so that the shares add up to all that was lost.
    Value ranked(std::int64_t observed_ns) const;

private:
    struct Share {
        std::uint64_t count = 0;
        std::int64_t total_ns = 0;
        std::int64_t max_ns = 0;

        void add(const Share& more);
    };
    using Shares = std::map<std::pair<std::string, std::string>, Share>;

    Shares shares_;
};

/// The same list where there is no trace: how often each interrupt came on these CPUs, but not how long it took.
Value counted_noise_sources(const InterruptTable& before, const InterruptTable& after, const std::vector<int>& cpus);

}  // namespace bc635
