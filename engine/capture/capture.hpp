#pragma once

#include <bc635/result.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/capture/interface_drops.hpp"
#include "engine/capture/progress.hpp"
#include "engine/capture/tap.hpp"
#include "engine/clock/stamp_converter.hpp"
#include "engine/measure/tally.hpp"

namespace bc635 {

/// The times between consecutive packets. None is made up across a loss, an outage or a jump of the clock.
class Arrivals {
public:
    explicit Arrivals(bool keeps_times = true) noexcept : keeps_times_(keeps_times) {}

    void add(std::int64_t unix_ns, std::uint32_t step_count) noexcept {
        if (last_ns_ && step_count == step_count_) {
            if (unix_ns < *last_ns_) {
                ++out_of_order_;
                return;
            }
            if (keeps_times_) {
                tally_.add_sample(unix_ns - *last_ns_);
            }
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
    bool keeps_times_;
    Tally tally_;
    std::optional<std::int64_t> last_ns_;
    std::uint32_t step_count_ = 0;
    std::uint64_t out_of_order_ = 0;
};

struct CapturePlan {
    TapOptions options;
    std::unique_ptr<Tap> tap;  ///< If null, the capture waits for its interface.
    std::unique_ptr<CaptureDestination> destination;
    std::uint64_t most_packets = std::numeric_limits<std::uint64_t>::max();
    /// Otherwise packets are counted as dropped until writing works again.
    bool ends_if_writing_fails = false;
    bool keeps_arrivals = false;  ///< Otherwise the times between packets are left out of `arrivals`.
    /// Told when a fault begins and when it ends, on any thread.
    std::function<void(const std::string&)> report;
    /// Told of each gap as it ends, on any thread.
    std::function<void(const CaptureGap&)> report_gap;
    /// Told `accounted_until_ns` from time to time, on any thread. It may be empty.
    std::function<void(std::int64_t)> mark;
};

/// Takes one interface's packets to a destination, with card time, on a thread of its own. The thread has the CPUs of
/// the one that makes it. It takes about 240 KiB, so keep it off the stack.
class Capture final : private PacketSink {
public:
    /// From now on the kernel keeps packets for it, and no more for `earlier`, if that has the same interface. The feed
    /// must outlive it. Throws Error.
    Capture(CapturePlan plan, ClockFeed& feed, Capture* earlier = nullptr);
    ~Capture() override { stop(); }

    /// Starts to write. An earlier capture must have stopped; `gaps` are those to take over, and `open_gap` lasts until
    /// this one has packets. Throws Error.
    void start(std::vector<CaptureGap> gaps = {}, std::optional<CaptureGap> open_gap = {});
    void request_stop() noexcept { stopping_ = true; }
    /// Waits until what the kernel holds has been written.
    void stop() noexcept;

    /// Each is about 100 ms old at most, unless a write is blocked. Neither waits for one.
    CaptureProgress progress() const;
    Result arrivals() const;

private:
    bool take(const CapturedPacket& packet) override;
    void lose(std::uint64_t packets) override;
    bool keep(const CapturedPacket& packet, const bc635_time& time);
    bool take_in_hardware_mode(CapturedPacket packet);

    void run();
    bool should_end() const;
    void begin_section();
    void tick();
    void account();
    void count_interface_drops();
    void watch_stamping();
    void watch_link();
    void reopen_tap();
    void set_link_fault(std::string fault);
    void publish(bool finished = false);
    CaptureInstant instant();

    CapturePlan plan_;
    ClockFeed& feed_;
    std::atomic<bool> stopping_{false};
    std::atomic<bool> relieved_{false};
    StampConverter converter_;
    CaptureWriter writer_;
    Arrivals arrivals_;
    std::uint64_t taken_ = 0;
    CaptureProgress progress_;
    InterfaceDrops interface_drops_;
    std::int64_t next_drops_ns_ = 0;
    std::int64_t marked_ns_ = 0;
    std::uint64_t marked_packets_ = 0;

    mutable std::mutex mutex_;
    CaptureProgress published_;
    Series published_arrivals_;

    std::thread thread_;
};

}  // namespace bc635
