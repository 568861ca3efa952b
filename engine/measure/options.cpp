#include "engine/measure/options.hpp"

#include <algorithm>
#include <cctype>

#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kLongestLabel = 1024;

std::string parse_label(std::string_view text) {
    if (text.size() > kLongestLabel) {
        throw bad_input("a label may have {} bytes, and this one has {}", kLongestLabel, text.size());
    }
    return std::string(text);
}

}  // namespace

std::string parse_pci_address(std::string_view text) {
    std::string address = (std::ranges::count(text, ':') == 1 ? "0000:" : "") + std::string(text);
    std::string shape;
    for (char& c : address) {
        c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
        shape += std::isxdigit(static_cast<unsigned char>(c)) != 0 ? '0' : c;
    }
    if (shape != "0000:00:00.0" && shape != "00000:00:00.0") {
        throw bad_input("{} is not a PCI address; write it like 0000:03:01.0 or 03:01.0", quote(text));
    }
    return address;
}

std::vector<Setting> measure_settings(MeasureOptions& options) {
    using Text = std::string_view;
    return {
        {"source", "SOURCE", "Where alarms come from: auto, uio, vfio, uio-generic, poll, host or sim",
         [&](Text text) {
             options.source = parse_choice(text, {"auto", "uio", "vfio", "uio-generic", "poll", "host", "sim"});
         }},
        {"device", "BDF", "The card's PCI address, if there are several",
         [&](Text text) { options.device = parse_pci_address(text); }},
        {"alarm", "ALARM", "The card's alarm: auto, heartbeat, strobe or pps",
         [&](Text text) {
             options.alarm = parse_choice(text, {"auto", "heartbeat", "strobe", "pps"});
         }},
        {"period", "DURATION", "The time between alarms, from 10us to 1h",
         [&](Text text) { options.period_ns = parse_duration(text, 10 * kMicrosecond, kHour); }},
        {"phase", "DURATION", "How far into each period the alarm is due",
         [&](Text text) { options.phase_ns = parse_duration(text, 0, kHour); }},
        {"cpus", "LIST", "The CPUs to measure, such as 1 or 0,2-3",
         [&](Text text) { options.cpus = parse_cpu_list(text); }},
        {"priority", "N", "The SCHED_FIFO priority, 80 by default; 0 for an ordinary thread",
         [&](Text text) { options.priority = static_cast<int>(parse_integer(text, 0, 99)); }},
        {"idle-limit", "DURATION", "Keep all CPUs out of idle states that take longer to leave; 'off' for no limit",
         [&](Text text) {
             options.idle_limit_ns = text == "off" ? std::nullopt : std::optional(parse_duration(text, 0, kSecond));
         }},
        {"spike", "DURATION", "Log each sample above this, and trace the kernel to name its cause; 'off' by default",
         [&](Text text) {
             options.spike_ns = text == "off" ? std::nullopt : std::optional(parse_duration(text, kMicrosecond, kHour));
         }},
        {"label", "TEXT", "A note that is kept with the result", [&](Text text) { options.label = parse_label(text); }},
        switch_setting("strict", "Fail when a condition is not granted", options.strict),
        {"sim-offset", "DURATION", "How far the simulated card is ahead of the host's clock",
         [&](Text text) { options.sim_offset_ns = parse_duration(text, -3650 * kDay, 3650 * kDay); }},
        {"sim-drift-ppm", "N", "How fast the simulated card gains on the host's clock",
         [&](Text text) { options.sim_drift_ppm = parse_number(text, -1000, 1000); }},
    };
}

}  // namespace bc635
