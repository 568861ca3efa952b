#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/measure/tally.hpp"
#include "engine/trace/loop_causes.hpp"
#include "libbc635/loop/wire.hpp"

namespace bc635::daemon {

/// The daemon's side of a loop's memory. It copies each value before it checks it, and never waits for the program.
/// It reads no clock. It is large: keep it off the stack.
class MemoryReader {
public:
    /// Of each series: samples and missed cycles.
    using Counts = std::array<std::uint64_t, 2>;

    struct Look {
        std::int64_t now_ns = 0;
        std::int64_t unix_offset_ns = 0;
        std::int64_t spike_ns = kUnbounded;
        bool is_last = false;  ///< The program writes no more, so a write that it left unfinished counts as it is.
    };

    /// Throws Error unless the file is memory of the right size that cannot shrink.
    static loops::Mapping map(int fd);

    /// The memory must outlive it.
    MemoryReader(loops::Memory& memory, const loops::Hello& hello, std::int64_t now);

    /// Takes in what is new, and returns the spikes in it. After `damage`, it reads no more.
    std::vector<LateWakeup> read(const Look& look);
    void give_up(const std::string& why) { damage_ = why; }
    /// What has been read since the last call.
    Result take();
    /// What the loop would record, had it come back at the last `read`; no series unless it hung.
    Result overdue() const;

    /// How late its next cycle was then; 0 unless it hung.
    std::int64_t hung_ns() const noexcept { return hung_ns_; }
    bool has_begun() const noexcept { return has_begun_; }
    bool is_closed() const noexcept { return memory_.closed == loops::kLoopProtocol; }
    const std::string& damage() const noexcept { return damage_; }
    /// What has been read so far, by this daemon and by earlier ones.
    const Counts& given() const noexcept { return given_; }
    /// When the samples that no earlier daemon had read began.
    std::int64_t unread_since_ns() const noexcept { return unread_since_ns_; }
    /// Of the last wake-up that named one; 0 before the first.
    int thread() const noexcept { return thread_; }
    /// Those that it has woken on since the last call.
    std::set<int> take_cpus() { return std::exchange(cpus_, {}); }

private:
    void read_entries(const Look& look, std::vector<LateWakeup>& late);
    void add(const loops::Entry& entry, const Look& look, std::vector<LateWakeup>& late);
    void add_wakeup(const loops::Entry& entry, const Look& look, std::vector<LateWakeup>& late);
    void read_spill(const Look& look);
    std::uint64_t most_cycles(std::int64_t now) const;

    loops::Memory& memory_;
    std::int64_t period_ns_;
    std::int64_t deadline_ns_;
    std::int64_t opened_ns_;
    std::int64_t unread_since_ns_;
    std::uint64_t tail_;
    Counts given_;
    std::string damage_;

    std::array<Tally, 2> tallies_;
    Result rest_ = loops::empty_loop_result();  ///< What the tallies cannot hold.
    std::uint64_t deadline_misses_ = 0;
    std::uint64_t bad_dues_ = 0;
    std::uint64_t unlogged_spikes_ = 0;
    std::int64_t steps_left_ = 0;

    std::uint64_t spill_writes_ = 0;
    std::unique_ptr<loops::Accounts> spill_taken_;
    bool spill_waits_ = false;

    LateWakeup last_wakeup_;
    loops::Entry skipped_;  ///< Until the wake-up that passed them over.
    std::int64_t last_done_ns_ = 0;
    int thread_ = 0;
    std::set<int> cpus_;
    bool has_begun_ = false;
    std::int64_t hung_ns_ = 0;
    std::optional<std::int64_t> working_ns_;
};

}  // namespace bc635::daemon
