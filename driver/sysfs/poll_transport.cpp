#include <algorithm>

#include "driver/pci/obstacles.hpp"
#include "driver/sysfs/sysfs_transport.hpp"
#include "driver/transport/waiting.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// The kernel stops a real-time thread that never rests for 50 ms in each second. So this one spins only around the
/// due time, and sleeps for at least a quarter of each wait.
class PollTransport final : public SysfsTransport {
public:
    PollTransport(const PciCard& card, const SystemRoots& roots)
        : SysfsTransport(card, transport_info(card, "poll", Delivery::kPolled), roots) {}

    void expect(std::int64_t due_raw_ns) noexcept override { due_raw_ns_ = due_raw_ns; }

private:
    static constexpr std::int64_t kSpinMargin = kMillisecond;
    static constexpr std::int64_t kShortestRest = 10 * kMicrosecond;
    static constexpr std::int64_t kOverdueRest = 200 * kMicrosecond;

    Wake wait(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept override {
        const std::int64_t started_ns = clock().raw_ns();
        // A bit left by an alarm that has been counted must be found long before the next is due. Found later, it would
        // pass for that alarm, whose own bit would then pass for the one after, and so on.
        std::int64_t next_look_ns = started_ns + std::max((due_raw_ns_ - started_ns) / 4, kShortestRest);
        while (true) {
            if (next_look_ns > 0 && wait_until(std::min(next_look_ns, deadline_raw_ns)) == Wake::kSignal) {
                return Wake::kSignal;
            }
            const std::int64_t now = clock().raw_ns();
            const std::uint32_t status = read(Register::kIntStat);
            if (status == kAllOnes) {
                return wait_until(deadline_raw_ns);
            }
            if ((status & source) != 0) {
                return Wake::kInterrupt;
            }
            if (now >= deadline_raw_ns) {
                return Wake::kDeadline;
            }
            next_look_ns = look_after(now);
        }
    }

    /// 0 for at once.
    std::int64_t look_after(std::int64_t now_ns) const noexcept {
        if (now_ns < due_raw_ns_ - kSpinMargin) {
            return due_raw_ns_ - kSpinMargin;
        }
        return now_ns > due_raw_ns_ + kSpinMargin ? now_ns + kOverdueRest : 0;
    }

    std::int64_t due_raw_ns_ = 0;
};

/// A card that no driver has enabled, such as one that was just plugged in, does not answer to its addresses.
void start_decoding(const PciCard& card, const SystemRoots& roots) {
    const Path enable = card.folder / "enable";
    if (!card.decodes_memory && !write_attribute(enable, "1")) {
        throw obstacle_error(card, "poll",
                             {fmt::format("its memory is turned off, and cannot be turned on ({})", errno_text()),
                              "release the card and run as root", bind_command(card, "none", roots)});
    }
}

}  // namespace

std::unique_ptr<Transport> open_poll_transport(const PciCard& card, const SystemRoots& roots) {
    start_decoding(card, roots);
    return std::make_unique<PollTransport>(card, roots);
}

}  // namespace bc635
