#pragma once

#include <bc635/bc635.h>
#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "engine/capture/options.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/clock/model.hpp"

namespace bc635 {

inline std::string bound_text(std::uint64_t ns) {
    return ns == BC635_ERROR_UNKNOWN ? "unknown" : std::to_string(ns);
}

/// For people: which clock a file's stamps are from.
inline std::string describe_stamps(const bc635_time& time) {
    return std::array{"the host's clock, not a card's", "the bc635 card's clock", "a SIMULATED bc635 card's clock",
                      "a PTP clock"}
        .at(time.source);
}

/// For programs: the clock's state as KEY=VALUE words. The host's clock read `host_ns` at that time.
inline std::string clock_note(const bc635_time& time, std::int64_t host_ns, Stamps stamps) {
    return fmt::format(
        "bc635 clock={} scale=UTC status={} error_ns={} utc_error_ns={} host_offset_ns={} steps={} leap={} stamps={}",
        bc635_source_name(time.source), bc635_status_name(time.status), bound_text(time.error_ns),
        bound_text(time.utc_error_ns), time.unix_ns - host_ns, time.step_count, int{time.leap}, stamps_name(stamps));
}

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
    [[gnu::noinline]] std::string renew(const bc635_time& time, std::int64_t host_ns) {
        noted_ = time;
        noted_->error_ns = add_bounds(time.error_ns, time.error_ns / 8);
        noted_->utc_error_ns = add_bounds(time.utc_error_ns, time.utc_error_ns / 8);
        noted_host_ns_ = host_ns;
        return clock_note(*noted_, host_ns, stamps_);
    }

    void forget() noexcept { noted_.reset(); }
    void set_stamps(Stamps stamps) noexcept {
        if (std::exchange(stamps_, stamps) != stamps) {
            forget();
        }
    }

private:
    std::optional<bc635_time> noted_;
    std::int64_t noted_host_ns_ = 0;
    Stamps stamps_ = Stamps::kKernel;
};

}  // namespace bc635
