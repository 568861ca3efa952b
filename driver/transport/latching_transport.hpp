#pragma once

#include "driver/card/transport.hpp"

namespace bc635 {

/// The base of every transport under which user space latches and acknowledges. One adds bus access, a wait and an
/// unmask. An alarm costs five bus accesses.
class LatchingTransport : public Transport {
public:
    Latch latch() noexcept final;
    Arrival take(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept final;
    bool pending(std::uint32_t source) noexcept final;
    void discard(std::uint32_t source) noexcept final;

protected:
    /// Returns when the line is raised (or, with no interrupt, when the source is pending), at the deadline, or on a
    /// signal. An interrupt that is already there wins over a deadline that has passed.
    virtual Wake wait(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept = 0;
    /// Lets the next interrupt through, once the card has been acknowledged.
    virtual void unmask() noexcept {}

private:
    AlarmRecord record_;
};

}  // namespace bc635
