#include "engine/capture/hardware_stamps.hpp"

#include <linux/ethtool.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "engine/capture/options.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/clock/stretch.hpp"

namespace bc635 {
namespace {

/// Returns 0 or an error number.
int ask_interface(const std::string& interface, unsigned long request, ifreq& question) {
    interface.copy(question.ifr_name, sizeof question.ifr_name - 1);
    const Fd any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    return ioctl(any_socket.get(), request, &question) == 0 ? 0 : errno;
}

int ask_about_stamps(const std::string& interface, unsigned long request, void* data) {
    ifreq question{};
    question.ifr_data = static_cast<char*>(data);
    return ask_interface(interface, request, question);
}

/// The receive filters that it has, as bits; none if it cannot stamp.
std::uint32_t stamping_filters(const std::string& interface) {
    ethtool_ts_info info{.cmd = ETHTOOL_GET_TS_INFO};
    const bool stamps = ask_about_stamps(interface, SIOCETHTOOL, &info) == 0 && info.phc_index >= 0 &&
                        (info.so_timestamping & SOF_TIMESTAMPING_RX_HARDWARE) != 0;
    return stamps ? info.rx_filters & ~(1U << HWTSTAMP_FILTER_NONE) : 0;
}

bool can_stamp_all(const std::string& interface) {
    return (stamping_filters(interface) & (1U << HWTSTAMP_FILTER_ALL)) != 0;
}

std::string how_to_stamp_all(const std::string& interface) {
    return fmt::format("as root, run 'hwstamp_ctl -i {} -r 1', and give any ptp4l 'hwts_filter full'",
                       shell_word(interface));
}

Path clock_of_stamps(const std::string& interface) {
    if (interface == kEveryInterface) {
        throw bad_input("hardware stamps come from one network card's clock; name its interface, not 'any'");
    }
    if (stamping_filters(interface) == 0) {
        throw environment_error(
            "the interface {} does not stamp received packets in hardware, as 'ethtool -T' shows; use the kernel's "
            "stamps",
            quote(interface));
    }
    return find_ptp_clock(interface);
}

}  // namespace

void widen_stamping(const std::string& interface) {
    hwtstamp_config before{};
    // What cannot be read could not be kept.
    if (ask_about_stamps(interface, SIOCGHWTSTAMP, &before) != 0 || before.rx_filter == HWTSTAMP_FILTER_ALL) {
        return;
    }
    hwtstamp_config wider = before;
    wider.rx_filter = HWTSTAMP_FILTER_ALL;
    const int refusal = can_stamp_all(interface) ? ask_about_stamps(interface, SIOCSHWTSTAMP, &wider) : ERANGE;
    if (before.rx_filter != HWTSTAMP_FILTER_NONE) {
        if (refusal == 0 && (wider.rx_filter != HWTSTAMP_FILTER_ALL || wider.tx_type != before.tx_type)) {
            // The driver has granted something else, which may be less than it had.
            ask_about_stamps(interface, SIOCSHWTSTAMP, &before);
        }
    } else if (refusal == EPERM) {
        throw environment_error("turning on the hardware stamps of {} takes CAP_NET_ADMIN; {}", quote(interface),
                                how_to_stamp_all(interface));
    } else if (refusal == ERANGE) {
        throw environment_error("the interface {} stamps only PTP packets in hardware, and only once ptp4l has asked",
                                quote(interface));
    } else if (refusal != 0) {
        throw environment_error("cannot turn on the hardware stamps of {}: {}", quote(interface), errno_text(refusal));
    }
}

std::string only_stamping_interface() {
    std::vector<std::string> names;
    if (struct if_nameindex* const list = if_nameindex()) {
        for (const auto* entry = list; entry->if_name != nullptr; ++entry) {
            ifreq flags{};
            if (ask_interface(entry->if_name, SIOCGIFFLAGS, flags) == 0 && (flags.ifr_flags & IFF_UP) != 0 &&
                stamping_filters(entry->if_name) != 0) {
                names.emplace_back(entry->if_name);
            }
        }
        if_freenameindex(list);
    }
    if (names.empty()) {
        throw environment_error(
            "no interface that is up stamps received packets in hardware, as 'ethtool -T' shows; use the kernel's "
            "stamps");
    }
    if (names.size() > 1) {
        throw bad_input("{} stamp in hardware; choose one with --interface", printable(join(names, " and ")));
    }
    return names.front();
}

HardwareStamps::HardwareStamps(std::string interface)
    : interface_(std::move(interface)), device_(clock_of_stamps(interface_)) {
    if (!device_.read()) {
        throw environment_error("cannot read {}: {}", device_.device().native(), errno_text());
    }
    widen_stamping(interface_);
    read_clock();
}

[[gnu::noinline]] void HardwareStamps::read_clock() {
    for (int attempt = 0; attempt < 3; ++attempt) {
        const HostMoment before = HostMoment::read();
        const std::optional<PtpReading> reading = device_.read();
        if (reading && HostMoment::read().step_since(before) == 0) {
            const std::int64_t real_ns = reading->clock_ns - reading->ahead_of_real_ns();
            clock_.add(reading->clock_ns, {real_ns - (before.real_ns - before.monotonic_ns),
                                           static_cast<double>(reading->error_ns() + before.error_ns)});
            return;
        }
    }
}

std::string HardwareStamps::shortfall() const {
    hwtstamp_config mode{};
    const int refusal = ask_about_stamps(interface_, SIOCGHWTSTAMP, &mode);
    if (refusal == ENODEV || (refusal == 0 && mode.rx_filter == HWTSTAMP_FILTER_ALL)) {
        return "";
    }
    const char* const state = refusal != 0                             ? "does not say which"
                              : mode.rx_filter == HWTSTAMP_FILTER_NONE ? "now stamps no"
                                                                       : "stamps only some";
    return fmt::format("the interface {} {} packets {}in hardware; {}", quote(interface_), state,
                       refusal != 0 ? "it stamps " : "",
                       can_stamp_all(interface_) ? how_to_stamp_all(interface_) : "it cannot stamp all");
}

}  // namespace bc635
