#include "engine/ptp/ptp_link.hpp"

#include <fcntl.h>
#include <linux/pps.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

Fd open_node_to_read(const Path& node) {
    Fd file = open_file(node, O_RDONLY);
    if (!file) {
        const int error = errno;
        throw environment_error(
            "cannot open {}: {}{}", node.native(), errno_text(error),
            error == EACCES ? "; run as root or as the service, or give this user read access" : "");
    }
    return file;
}

void put_behind(const Fd& kept, const Fd& file) noexcept {
    if (kept && file) {
        dup3(file.get(), kept.get(), O_CLOEXEC);
    }
}

int fetch_from_kernel(const Fd& file, std::int64_t wait_ns, pps_fdata& data) noexcept {
    data.timeout = {.sec = wait_ns / kSecond, .nsec = static_cast<std::int32_t>(wait_ns % kSecond)};
    return ioctl(file.get(), PPS_FETCH, &data) == 0 ? 0 : errno;
}

}  // namespace

PtpLink::PtpLink(PtpDevice device, bool with_pulse, SystemRoots roots)
    : device_(std::move(device)),
      roots_(std::move(roots)),
      identity_(identify_file(device_.folder)),
      clock_file_(open_node_to_read(device_.node)),
      pulse_file_(with_pulse ? open_node_to_read(device_.pulse_node) : Fd()),
      clock_(device_.node,
             [this](unsigned long request, void* argument) { return ioctl(clock_file_.get(), request, argument); }) {
    read_first();
}

void PtpLink::read_first() {
    std::optional<PtpReading> reading = clock_.read();
    int error = errno;
    if (!reading && error == ENODATA && device_.is_card() && std::exchange(primed_, identity_) != identity_) {
        // uio_bc635 learns the card's time format from the first program that opens the card.
        try {
            const MeasureOptions card{.source = "uio", .device = device_.slot};
            choose_source(card).open_clock(card);
        } catch (const Error&) {
            // The advice below is for that.
        }
        reading = clock_.read();
        error = errno;
    }
    if (!reading) {
        throw environment_error("cannot read {}: {}{}", device_.node.native(), errno_text(error),
                                error == ENODATA && device_.is_card() ? "; as root, run: bc635ctl card time" : "");
    }
    opening_reading_ = *reading;
}

FetchedPulse PtpLink::fetch(std::int64_t wait_ns) noexcept {
    using End = FetchedPulse::End;
    FetchedPulse fetched;
    pps_fdata data{};
    int error = fetch_from_kernel(pulse_file_, wait_ns, data);
    if (error == ETIMEDOUT || error == EINTR) {
        fetched.end = error == EINTR ? End::kSignal : End::kTimeout;
        error = fetch_from_kernel(pulse_file_, 0, data);
    } else if (error != 0) {
        const timespec wait = to_timespec(wait_ns);
        fetched.end = wait_ns == 0 || nanosleep(&wait, nullptr) == 0 ? End::kTimeout : End::kSignal;
    }
    fetched.seen_real_ns = now_ns(CLOCK_REALTIME);
    pps_kparams parameters{};
    if (error == 0 && data.info.assert_tu.sec != 0 && ioctl(pulse_file_.get(), PPS_GETPARAMS, &parameters) == 0) {
        const auto in_ns = [](const pps_ktime& time) { return time.sec * kSecond + time.nsec; };
        // A time daemon can have the kernel shift every stamp.
        const std::int64_t shift_ns = (parameters.mode & PPS_OFFSETASSERT) != 0 ? in_ns(parameters.assert_off_tu) : 0;
        fetched.latest = Pulse{data.info.assert_sequence, in_ns(data.info.assert_tu) - shift_ns};
    }
    return fetched;
}

/// An open file would keep the clock's number taken, and its driver loaded.
void PtpLink::let_go() noexcept {
    const Fd nothing = open_file("/dev/null", O_RDONLY);
    put_behind(clock_file_, nothing);
    put_behind(pulse_file_, nothing);
}

void PtpLink::take_up(PtpDevice device) {
    device_ = std::move(device);
    identity_ = identify_file(device_.folder);
    if (pulse_file_) {
        put_behind(pulse_file_, open_node_to_read(device_.pulse_node));
    }
    put_behind(clock_file_, open_node_to_read(device_.node));
    read_first();
}

bool PtpLink::maintain() {
    if (!loss_ && identify_file(device_.folder) == identity_) {
        return false;
    }
    if (!loss_) {
        let_go();
    }
    loss_ = "it was removed";
    refused_ = false;
    // Its number may have gone to another clock.
    std::vector<PtpDevice> all = list_ptp_devices(roots_);
    const auto same = std::ranges::find_if(
        all, [this](const PtpDevice& other) { return other.parent == device_.parent && other.name == device_.name; });
    try {
        if (same != all.end()) {
            take_up(std::move(*same));
            loss_.reset();
        }
    } catch (const Error& error) {
        let_go();
        loss_ = fmt::format("it was removed; now {}", error.what());
        refused_ = true;
    }
    return !loss_;
}

}  // namespace bc635
