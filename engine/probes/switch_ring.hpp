#pragma once

#include <bc635/result.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/probes/spinning.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

enum class SwitchMethod { kYield, kFutex, kPipe };

/// What some rounds counted, beside their samples.
struct SwitchCounts {
    std::uint64_t handovers = 0;        ///< Those that were timed, whether or not another task then ran.
    std::uint64_t all_handovers = 0;    ///< With those that warm up.
    std::uint64_t kernel_switches = 0;  ///< The kernel's own count, over `all_handovers`.
    std::uint64_t bare_calls = 0;
    std::int64_t bare_ns = 0;

    void add(const SwitchCounts& more) noexcept;
};

/// What casts doubt on a method's samples being one switch each.
std::vector<std::string> doubts_about_switches(const Series& series, const SwitchCounts& counts);

/// Tasks on one CPU that hand a baton round, in short rounds. They are threads, or processes forked after this is made.
/// Only the task with the baton writes the accounts, and the controller reads them between rounds.
class SwitchRing {
public:
    /// Throws Error.
    SwitchRing(int tasks, std::uint64_t working_set_bytes, bool processes, ProbeCounter counter);

    /// The whole life of a task. It returns after `dismiss`, once a signal has interrupted its wait.
    void take_part(int task) noexcept;

    /// For the controller, when the round before is over.
    void begin_round(SwitchMethod method, std::int64_t length_ns) noexcept;
    bool round_is_over() const noexcept;
    /// The samples of the round that is over. Its counts are added.
    Series collect(SwitchCounts& counts);
    void dismiss() noexcept;

    std::span<const std::byte> memory() const noexcept;

private:
    using Word = std::atomic<std::uint32_t>;
    struct Shared;

    struct Pipe {
        Fd reading;
        Fd writing;
    };

    void futex(Word& word, int operation, std::uint32_t value) const noexcept;
    bool wait_for_value(Word& word, std::uint32_t value) const noexcept;
    void touch_working_set(int task) const noexcept;
    void pass_baton(int to) const noexcept;
    bool await_baton(int task) const noexcept;
    bool await_yielded_baton() const noexcept;
    bool time_bare_calls(int task) const noexcept;
    bool play_round(int task, std::uint32_t round) const noexcept;
    void take_turn(int task) const noexcept;

    int tasks_;
    std::uint64_t working_set_bytes_;
    int futex_flags_;
    ProbeCounter counter_;
    std::shared_ptr<std::byte> shared_memory_;
    std::shared_ptr<std::byte> working_sets_;
    Shared& shared_;
    std::vector<Pipe> pipes_;
};

}  // namespace bc635
