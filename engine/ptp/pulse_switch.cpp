#include "engine/ptp/pulse_switch.hpp"

#include <cerrno>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kPulseWatch = 1500 * kMillisecond;
/// One late pulse may be latency.
constexpr std::int64_t kWatchAfterLatePulse = 3500 * kMillisecond;

bool is_prompt_pulse(PulsePort& port, const Pulse& pulse) {
    const std::optional<PtpReading> reading = port.read_clock();
    if (!reading) {
        return false;
    }
    const std::int64_t leeway_ns = kPromptPulse + reading->error_ns();
    return floor_mod(pulse.real_ns + reading->ahead_of_real_ns() + leeway_ns, kSecond) <= 2 * leeway_ns;
}

bool sees_pulse(PulsePort& port, bool only_prompt) {
    std::uint32_t sequence = port.fetch(0).latest.value_or(Pulse{}).sequence;
    const std::int64_t start_ns = port.host_now().raw_ns;
    for (std::int64_t watch_ns = kPulseWatch; port.host_now().raw_ns - start_ns < watch_ns;) {
        const std::optional<Pulse> pulse = port.fetch(100 * kMillisecond).latest;
        if (pulse && pulse->sequence != sequence) {
            if (!only_prompt || is_prompt_pulse(port, *pulse)) {
                return true;
            }
            sequence = pulse->sequence;
            watch_ns = kWatchAfterLatePulse;
        }
    }
    return false;
}

}  // namespace

std::optional<bool> pulse_is_on(PulsePort& port, const PtpDevice& device) {
    if (device.is_down()) {
        return std::nullopt;
    }
    const bool seen = sees_pulse(port, device.pulses_while_off());
    return !seen && device.is_down() ? std::nullopt : std::optional(seen);
}

PulseSwitch::~PulseSwitch() {
    // A later clock of the same number is not ours to silence.
    if (turned_on_ && identify_file(file_) == turned_on_) {
        write_attribute(file_, "0");
    }
}

/// Also if it seems to be on, since that does no harm, and a pulse that is off can be prompt by chance.
bool PulseSwitch::turn_on(const PtpDevice& device, bool was_on) {
    file_ = device.pulse_switch();
    const bool written = write_attribute(file_, "1");
    turned_on_ = written && !was_on ? identify_file(file_) : std::nullopt;
    return written;
}

void PulseSwitch::require(const PtpDevice& device) {
    const std::optional<bool> was_on = pulse_is_on(port_, device);
    if (!was_on) {
        throw environment_error("{0} gives no pulse while {1} is down; as root: ip link set {1} up",
                                device.node.native(), printable(device.interfaces.front()));
    }
    if (!turn_on(device, *was_on) && !*was_on) {
        const int error = errno;
        throw environment_error(
            "the pulse of {} is off{}, and cannot be turned on: {}; as root: echo 1 > {}", device.node.native(),
            device.pulses_while_off() ? " or always over " + format_duration(kPromptPulse) + " late" : "",
            errno_text(error), file_.native());
    }
    if (!*was_on && !sees_pulse(port_, false)) {
        throw environment_error("{} gives no pulse, although it was turned on; see the kernel's log",
                                device.node.native());
    }
}

void PulseSwitch::take_up(const PtpDevice& device) {
    const std::optional<Pulse> pulse = port_.fetch(0).latest;
    turn_on(device, pulse && (!device.pulses_while_off() || is_prompt_pulse(port_, *pulse)));
}

}  // namespace bc635
