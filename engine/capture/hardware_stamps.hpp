#pragma once

#include <string>

#include "engine/capture/device_clock.hpp"
#include "engine/clock/ptp_clock.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// Has the interface stamp every packet that it receives, as far as it can and this process may. The mode is the whole
/// device's, and ptp4l depends on it: so it is only ever widened, and is left that way. Throws Error if no packet
/// would be stamped.
void widen_stamping(const std::string& interface);

/// The one interface that is up and stamps in hardware. Throws Error.
std::string only_stamping_interface();

/// One interface's own stamps on received packets.
class HardwareStamps {
public:
    /// From the wire to a socket. Of two times at which a clock showed a stamp, one that is older is ruled out.
    static constexpr std::int64_t kLongestWayNs = kSecond;

    /// Opens its clock read-only, and widens its stamping. Throws Error.
    explicit HardwareStamps(std::string interface);

    /// Call it between getting packets and looking up their stamps, and ten or so times a second.
    void read_clock();
    const DeviceClock& clock() const noexcept { return clock_; }
    /// Why received packets may lack a stamp now, and the fix; empty if none does.
    std::string shortfall() const;

private:
    std::string interface_;
    PtpClock device_;
    DeviceClock clock_;
};

}  // namespace bc635
