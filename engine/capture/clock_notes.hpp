#pragma once

#include <bc635/bc635.h>

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "libbc635/base/time.hpp"

namespace bc635 {

/// For people: which clock a file's stamps are from.
std::string describe_stamps(const bc635_time& time);
/// For programs: the clock's state as KEY=VALUE words. The host's clock read `host_ns` at that time.
std::string clock_note(const bc635_time& time, std::int64_t host_ns);

/// Chooses the packets that carry a note, so that each note is true of every packet up to the next one.
class ClockNotes {
public:
    /// A note lasts a second at most, which keeps the host's offset fresh and lets a bound come down again.
    bool covers(const bc635_time& time, std::int64_t host_ns) const noexcept {
        return noted_ && time.status == noted_->status && time.source == noted_->source &&
               time.step_count == noted_->step_count && time.leap == noted_->leap &&
               time.error_ns <= noted_->error_ns && time.utc_error_ns <= noted_->utc_error_ns &&
               std::abs(host_ns - noted_host_ns_) < kSecond;
    }
    /// The next note. Its bounds are an eighth above the time's own, since those grow from one packet to the next.
    std::string renew(const bc635_time& time, std::int64_t host_ns);
    void forget() noexcept { noted_.reset(); }

private:
    std::optional<bc635_time> noted_;
    std::int64_t noted_host_ns_ = 0;
};

}  // namespace bc635
