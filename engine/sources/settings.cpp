#include <algorithm>

#include "engine/sources/registry.hpp"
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

std::optional<std::int64_t> parse_duration_or_off(std::string_view text, std::int64_t min_ns, std::int64_t max_ns) {
    return is_word(text, "off") ? std::nullopt : std::optional(parse_duration(text, min_ns, max_ns));
}

std::int64_t parse_reference_offset(std::string_view text) {
    const std::int64_t offset_ns = parse_duration(text, -15 * kHour, 15 * kHour);
    if (offset_ns % kSecond != 0) {
        throw bad_input("it must be whole seconds; for a cable's delay, use the card's propagation-delay");
    }
    return offset_ns;
}

/// The first source that can read it decides, since --source may come later.
std::string parse_device(std::string_view text) {
    std::vector<std::string> refusals;
    for (const SourceType* type : source_types()) {
        try {
            if (type->traits.own_device) {
                return type->parse_device(text);
            }
        } catch (const Error& error) {
            refusals.emplace_back(error.what());
        }
    }
    throw bad_input("{}", join(refusals, "; and "));
}

}  // namespace

Setting source_setting(MeasureOptions& options, std::string_view help, std::vector<std::string> names) {
    names.insert(names.begin(), "auto");
    // The shell's completion reads this list.
    return {"source", "SOURCE",
            fmt::format("{}: {} or {}", help, join({names.begin(), names.end() - 1}, ", "), names.back()),
            [&options, names](std::string_view text) { options.source = parse_choice(text, names); }};
}

std::vector<Setting> source_settings(MeasureOptions& options, std::string_view help) {
    std::vector<std::string> names;
    std::vector<Setting> settings{
        {"device", "DEVICE", "The card's PCI address, if there are several; for ptp, also /dev/ptpN or an interface",
         [&options](std::string_view text) { options.device = parse_device(text); }, Setting::Kind::kOnce},
        {"reference-offset", "DURATION", "How far the card's reference leads UTC, such as 37s for TAI",
         [&options](std::string_view text) {
             options.reference_offset_ns = parse_reference_offset(text);
             options.reference_offset_given = true;
         }}};
    for (const SourceType* type : source_types()) {
        std::ranges::copy(type->traits.names, std::back_inserter(names));
        append(settings, type->settings(options));
    }
    settings.insert(settings.begin(), source_setting(options, help, names));
    return settings;
}

std::vector<Setting> measure_settings(MeasureOptions& options) {
    using Text = std::string_view;
    const std::vector<Setting> common{
        {"alarm", "ALARM", "The card's alarm: auto, heartbeat, strobe or pps",
         [&](Text text) {
             options.alarm = parse_choice(text, {"auto", "heartbeat", "strobe", "pps"});
         }},
        {"period", "DURATION", "The time between alarms, from 10us to 1h",
         [&](Text text) { options.period_ns = parse_duration(text, 10 * kMicrosecond, kHour); }},
        {"phase", "DURATION", "How far into each period the alarm is due",
         [&](Text text) { options.phase_ns = parse_duration(text, 0, kHour); }},
        {"cpus", "LIST", "The CPUs to measure, such as 1, 0,2-3 or all",
         [&](Text text) { options.cpus = parse_cpu_list(text); }},
        {"priority", "N", "The SCHED_FIFO priority, 80 by default; 0 for an ordinary thread",
         [&](Text text) { options.priority = static_cast<int>(parse_integer(text, 0, 99)); }},
        {"idle-limit", "DURATION", "Keep all CPUs out of idle states that take longer to leave; 'off' for no limit",
         [&](Text text) { options.idle_limit_ns = parse_duration_or_off(text, 0, kSecond); }},
        {"spike", "DURATION", "Log each sample above this, and trace the kernel to name its cause; 'off' by default",
         [&](Text text) { options.spike_ns = parse_duration_or_off(text, kMicrosecond, kHour); }},
        switch_setting("stages", "Also measure when the timer's interrupt ran, and when the sampler was switched in",
                       options.stages),
        {"label", "TEXT", "A note that is kept with the result", [&](Text text) { options.label = parse_label(text); }},
        switch_setting("strict", "Fail when a condition is not granted", options.strict),
    };
    std::vector<Setting> settings = source_settings(options);
    append(settings, common);
    return settings;
}

}  // namespace bc635
