#include "engine/clock/ptp_clock.hpp"

#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/ptp_clock.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "engine/clock/stamp_converter.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

int ptp_index_of_interface(const std::string& name) {
    ethtool_ts_info info{.cmd = ETHTOOL_GET_TS_INFO};
    ifreq request{};
    name.copy(request.ifr_name, sizeof request.ifr_name - 1);
    request.ifr_data = reinterpret_cast<char*>(&info);
    const Fd any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const bool fits = name.size() < sizeof request.ifr_name;
    if (!fits || !any_socket || ioctl(any_socket.get(), SIOCETHTOOL, &request) != 0) {
        if (!fits || errno == ENODEV) {
            throw environment_error("there is no network interface {}", quote(name));
        }
        throw environment_error("cannot ask {} for its PTP clock: {}", quote(name), errno_text());
    }
    if (info.phc_index < 0) {
        throw environment_error("the network interface {} has no PTP clock", quote(name));
    }
    return info.phc_index;
}

PtpClock::Ask open_ptp_read_only(const Path& device) {
    const auto file = std::make_shared<Fd>(open_file(device, O_RDONLY));
    if (!*file) {
        const bool denied = errno == EACCES || errno == EPERM;
        throw environment_error("cannot open {}: {}{}", device.native(), errno_text(),
                                denied ? "; run as root, or give this user read access to it" : "");
    }
    return [file](unsigned long request, void* argument) { return ioctl(file->get(), request, argument); };
}

/// A clock can be set to anything. Beyond the year 2200 it reads as that, so that sums cannot overflow.
std::int64_t ptp_time_ns(const ptp_clock_time& time) noexcept {
    return std::clamp<std::int64_t>(time.sec, -kDay / kSecond, 7'258'118'400) * kSecond + time.nsec;
}

}  // namespace

Path find_ptp_clock(const std::string& path_or_interface, const SystemRoots& roots) {
    if (path_or_interface.find('/') == std::string::npos) {
        return roots.dev / fmt::format("ptp{}", ptp_index_of_interface(path_or_interface));
    }
    std::error_code error;
    Path device = std::filesystem::canonical(path_or_interface, error);
    if (error) {
        throw environment_error("there is no PTP clock {}: {}", quote(path_or_interface), error.message());
    }
    // Merely to open some other device, such as a watchdog, can start it.
    const std::string name = device.filename();
    if (!name.starts_with("ptp") || !to_integer(name.substr(3))) {
        throw bad_input("{} is not a PTP clock, such as /dev/ptp0", quote(path_or_interface));
    }
    return device;
}

PtpClock::PtpClock(const Path& device) : PtpClock(device, open_ptp_read_only(device)) {}

PtpClock::PtpClock(Path device, Ask ask) : device_(std::move(device)), ask_(std::move(ask)) {
    ptp_clock_caps caps{};
    if (ask_(PTP_CLOCK_GETCAPS, &caps) != 0) {
        throw environment_error("{} does not answer as a PTP clock: {}", device_.native(), errno_text());
    }
    crosses_ = caps.cross_timestamping != 0;
}

std::optional<PtpReading> PtpClock::read(unsigned tries) const noexcept {
    // A crossed stamp can time out, and the other ways still work then.
    if (const std::optional<PtpReading> crossed = crosses_ ? read_crossed() : std::nullopt) {
        return crossed;
    }
    for (int attempt = 0; attempt < 3; ++attempt) {
        const HostMoment start = HostMoment::read();
        std::optional<PtpReading> reading = read_bracketed(std::clamp<unsigned>(tries, 1, PTP_MAX_SAMPLES));
        if (!reading) {
            return std::nullopt;
        }
        const HostMoment end = HostMoment::read();
        const std::int64_t step_ns = (end.real_ns - end.monotonic_ns) - (start.real_ns - start.monotonic_ns);
        if (std::abs(step_ns) > start.error_ns + end.error_ns) {
            continue;
        }
        // Before Linux 6.12 the brackets are in CLOCK_REALTIME only, which may have been slewed meanwhile.
        const std::int64_t at_start_ns = start.raw_ns - start.real_ns;
        const std::int64_t at_end_ns = end.raw_ns - end.real_ns;
        reading->raw_before_ns =
            reading->real_before_ns + std::min(at_start_ns - start.error_ns, at_end_ns - end.error_ns);
        reading->raw_after_ns =
            reading->real_after_ns + std::max(at_start_ns + start.error_ns, at_end_ns + end.error_ns);
        return reading;
    }
    errno = EAGAIN;
    return std::nullopt;
}

std::optional<PtpReading> PtpClock::read_crossed() const noexcept {
    ptp_sys_offset_precise both{};
    if (ask_(PTP_SYS_OFFSET_PRECISE, &both) != 0) {
        return std::nullopt;
    }
    const std::int64_t real_ns = ptp_time_ns(both.sys_realtime);
    const std::int64_t raw_ns = ptp_time_ns(both.sys_monoraw);
    return PtpReading{ptp_time_ns(both.device), real_ns, real_ns, raw_ns, raw_ns};
}

std::optional<PtpReading> PtpClock::read_bracketed(unsigned tries) const noexcept {
    std::optional<PtpReading> best;
    const auto consider = [&best](const ptp_clock_time* three) {
        const PtpReading reading{ptp_time_ns(three[1]), ptp_time_ns(three[0]), ptp_time_ns(three[2])};
        if (!best || reading.error_ns() < best->error_ns()) {
            best = reading;
        }
    };
    if (ptp_sys_offset_extended tight{.n_samples = tries}; ask_(PTP_SYS_OFFSET_EXTENDED, &tight) == 0) {
        std::for_each(tight.ts, tight.ts + tries, consider);
    } else if (ptp_sys_offset wide{.n_samples = tries}; errno == EOPNOTSUPP && ask_(PTP_SYS_OFFSET, &wide) == 0) {
        for (unsigned i = 0; i < tries; ++i) {
            consider(&wide.ts[2 * i]);
        }
    }
    return best;
}

}  // namespace bc635
