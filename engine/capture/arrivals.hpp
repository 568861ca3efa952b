#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <optional>

#include "engine/measure/tally.hpp"

namespace bc635 {

/// The times between consecutive packets. None is made up across a loss, an outage or a jump of the clock.
class Arrivals {
public:
    void add(std::int64_t unix_ns, std::uint32_t step_count) noexcept {
        if (last_ns_ && step_count == step_count_) {
            if (unix_ns < *last_ns_) {
                ++out_of_order_;
                return;
            }
            tally_.add_sample(unix_ns - *last_ns_);
        }
        last_ns_ = unix_ns;
        step_count_ = step_count;
    }
    void interrupt() noexcept { last_ns_.reset(); }

    /// The samples since the last call.
    Series drain() { return tally_.drain(); }
    /// Packets stamped before the one ahead of them, as when two CPUs receive at once. They give no sample.
    std::uint64_t out_of_order() const noexcept { return out_of_order_; }

private:
    Tally tally_;
    std::optional<std::int64_t> last_ns_;
    std::uint32_t step_count_ = 0;
    std::uint64_t out_of_order_ = 0;
};

}  // namespace bc635
