// The seam between the card's logic and the ways of reaching a card.
#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/card/host_clock.hpp"
#include "driver/card/registers.hpp"
#include "driver/card/time_format.hpp"

namespace bc635 {

/// V1 is the Datum card and the -U; V2 is the -V2 and the PCIe card.
enum class Generation : std::uint8_t { kV1, kV2 };

/// How alarms reach the program, which decides the stages that are measured.
enum class Delivery : std::uint8_t {
    kInterrupt,     ///< An interrupt wakes the sampler, which latches. Stage `user`.
    kPolled,        ///< No interrupt, so MASK is never set. Stage `poll`.
    kKernelRecord,  ///< The kernel's handler latches, acknowledges and records. Stages `irq` and `user`.
};

struct TransportInfo {
    std::string name;  ///< As for --source.
    bool simulated = false;
    Generation generation = Generation::kV1;
    Delivery delivery = Delivery::kInterrupt;
    double drift_limit_ppm = 500;  ///< The card's time has jumped if it leaves the host's raw clock any faster.
    bool outlasts_closing = true;  ///< The card's state does.
};

/// One latch of the card's time, between two readings of the host's raw clock.
struct Latch {
    TimeWords words;
    std::int64_t raw_before_ns = 0;
    std::int64_t raw_after_ns = 0;
};

/// An alarm that has been latched and acknowledged.
struct AlarmRecord {
    Latch latch;
    bool follows_overrun = false;  ///< Records just before this one were lost.
};

enum class Wake : std::uint8_t { kInterrupt, kDeadline, kSignal };

struct Arrival {
    Wake wake = Wake::kDeadline;
    /// Oldest first, and valid until the next `take`. An interrupt with none was spurious.
    std::span<const AlarmRecord> records;
    /// When the program saw the records. Only for Delivery::kKernelRecord.
    std::int64_t seen_raw_ns = 0;
};

/// Bus access may come from any thread. `latch`, `take`, `pending` and `discard` belong to the sampler thread between
/// `enter_sampler` and `leave_sampler`, and to the owner's thread otherwise; they never allocate or take a lock.
/// A card that is gone reads as all ones. `source` is one of `interrupt_bit`.
class Transport {
public:
    virtual ~Transport() = default;

    virtual const TransportInfo& info() const noexcept = 0;
    virtual HostClock& clock() noexcept { return real_host_clock(); }
    /// The transport's part of a result's conditions, read afresh: slot, irq and so on.
    virtual Value conditions() { return Value::Object{}; }
    virtual std::vector<std::string> warnings() { return {}; }

    /// The sampler will run on this CPU at this priority, so the interrupt should be served there, and sooner.
    virtual void measure_on(int /*cpu*/, int /*priority*/) {}
    /// For the owner's thread, every second or so: lets go of a card that the kernel has taken or wants back, takes
    /// up one that has returned, and steers its IRQ again if that was refused.
    virtual void maintain() {}
    /// For the owner's thread: why the card cannot be reached until it is opened again, if that is so.
    virtual std::optional<std::string> loss() { return std::nullopt; }
    /// How often the kernel has signalled the card's interrupt, where sysfs does not count that.
    virtual std::uint64_t interrupts_signalled() const noexcept { return 0; }

    virtual std::uint32_t read(Register which) noexcept = 0;
    virtual void write(Register which, std::uint32_t value) noexcept = 0;
    virtual std::uint8_t read_dpram(std::uint32_t offset) noexcept = 0;
    virtual void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept = 0;

    /// For a transport whose kernel side hands out the time: how the registers relate to UTC, or nothing while that
    /// is changing, and where the dual-port RAM holds the year. For the owner's thread.
    virtual void share_time_scale(std::optional<TimeScale> /*scale*/, std::uint32_t /*year_offset*/) noexcept {}

    /// The card's time now. The card has one latch, so a transport whose kernel side uses it must ask the kernel.
    virtual Latch latch() noexcept = 0;
    /// When the next alarm is due, for a transport that has to look for it. It goes with the next `take`.
    virtual void expect(std::int64_t /*due_raw_ns*/) noexcept {}
    /// Waits for the source's alarms, and leaves the card and the line ready for the next. One that is already there
    /// wins over a deadline that has passed. If the card is gone, it still waits out the deadline.
    virtual Arrival take(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept = 0;
    /// Whether the source has fired since it was last taken or discarded.
    virtual bool pending(std::uint32_t source) noexcept = 0;
    /// Forgets the source's alarms so far, and leaves the line ready for the next.
    virtual void discard(std::uint32_t source) noexcept = 0;

    /// The sampler thread calls these before its first access and after its last.
    virtual void enter_sampler() noexcept {}
    virtual void leave_sampler() noexcept {}
};

}  // namespace bc635
