#include "daemon/config/options.hpp"

#include <algorithm>
#include <utility>

#include "daemon/service/names.hpp"
#include "engine/options/command_line.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

constexpr const char* kServiceConfig = "/etc/bc635/bc635d.toml";
constexpr std::size_t kMostMeasurements = 16;

/// The flags that are no keys.
std::vector<Setting> flags_alone(Options& options) {
    using Text = std::string_view;
    return {{"config", "FILE", fmt::format("A TOML file of settings; the service reads {}", kServiceConfig),
             [&](Text text) { options.config = text.empty() ? throw bad_input("the file's name is empty") : text; }},
            switch_setting("check-config", "Check the settings and exit", options.check_config),
            switch_setting("reload", "Have the running daemon read its settings again, and exit", options.reload),
            {"lend-to", "USER", "For the service, as root: give this user the files that the settings need, and exit",
             [&](Text text) { options.lend_to = text.empty() ? throw bad_input("the user's name is empty") : text; }},
            switch_setting("lend-perf",
                           "For the service, as root: open for the daemon the perf events that its settings need",
                           options.lend_perf),
            switch_setting("take-back", "For the service, as root: undo --lend-to, and exit", options.take_back)};
}

/// Returns the names of the flags that were given; nothing if they only asked for the help or the version.
std::optional<std::vector<std::string>> apply_flags(const std::vector<std::string>& arguments, Options& options) {
    Command program{.name = "bc635d",
                    .help = "Measures interrupt latency for as long as it runs, and answers bc635ctl.",
                    .examples = {"bc635d --source host --period 1ms --spike 200us --limit max=200us",
                                 "bc635d --source sim --period 1ms --metrics 127.0.0.1:9635"},
                    .settings = configurable_settings(options),
                    .run = [] { return 0; }};
    append(program.settings, flags_alone(options));
    std::vector<std::string> given;
    for (Setting& setting : program.settings) {
        setting.apply = [&given, name = setting.name, apply = setting.apply](std::string_view text) {
            given.push_back(name);
            apply(text);
        };
    }
    return parse_command_line(program, arguments) != nullptr ? std::optional(given) : std::nullopt;
}

/// A daemon on other folders is somebody's experiment, which the service's settings must not steer.
Path default_config(const Folders& given) {
    const Folders folders = daemon_folders(given);
    const bool is_service = (folders.run / "").lexically_normal() == "/run/bc635/" &&
                            (folders.state / "").lexically_normal() == "/var/lib/bc635/";
    std::error_code ignored;
    const bool missing =
        std::filesystem::status(kServiceConfig, ignored).type() == std::filesystem::file_type::not_found;
    return is_service && !missing ? kServiceConfig : "";
}

void add_measurement(std::vector<MeasurementSpec>& all, MeasurementSpec spec) {
    if (!is_plain_name(spec.name, kLongestName)) {
        throw bad_input("each measurement needs a 'name' of {}", plain_name_rule(kLongestName));
    }
    for (const MeasurementSpec& other : all) {
        if (other.name == spec.name) {
            throw bad_input("two measurements are named {}", quote(spec.name));
        }
        if (!spec.options.device.empty() && other.options.device == spec.options.device) {
            throw bad_input("{} and {} have the same device, {}; give each its own, and no --device", quote(other.name),
                            quote(spec.name), printable(spec.options.device));
        }
    }
    if (all.size() == kMostMeasurements) {
        throw bad_input("there are more than the limit of {} measurements", kMostMeasurements);
    }
    spec.options.label = spec.options.label.empty() ? spec.name : spec.options.label;
    all.push_back(std::move(spec));
}

/// Keys that a flag overrides are checked and then dropped, so that a repeatable flag replaces the file's list.
/// Card settings are overridden one by one.
void apply_config_under_flags(const std::vector<std::string>& flags, Options& options) {
    Options dropped;
    const std::vector<Setting> checks = configurable_settings(dropped);
    const auto is_flag = [&](const std::string& name) { return std::ranges::count(flags, name) > 0; };
    const auto under_flags = [&](std::vector<Setting> settings) {
        for (Setting& setting : settings) {
            if (setting.name != "card" && is_flag(setting.name)) {
                setting = *std::ranges::find(checks, setting.name, &Setting::name);
            }
        }
        return settings;
    };
    const std::vector<std::string> card_flags = std::exchange(options.measure.card_settings, {});
    const auto read_measurement = [&](const TableSetting::Fill& fill) {
        MeasurementSpec spec{.options = options.measure};
        std::vector<Setting> keys = under_flags(measuring_keys(spec.options));
        keys.push_back({.name = "name", .apply = [&](std::string_view text) { spec.name = text; }});
        fill(keys);
        std::ranges::for_each(card_flags, card_flag(spec.options.card_settings).apply);
        add_measurement(options.measurements, std::move(spec));
    };
    apply_config(read_file(options.config, kLargestConfig), options.config.native(),
                 under_flags(configurable_settings(options)),
                 {{"measurement", read_measurement}, capture_tables((is_flag("capture") ? dropped : options).capture)});
    std::ranges::for_each(card_flags, card_flag(options.measure.card_settings).apply);
}

void complete_measurements(Options& options) {
    if (options.measurements.empty()) {
        options.measurements.push_back({.options = options.measure});
    }
    if (options.clock_measurement.empty()) {
        options.clock_measurement = options.measurements.front().name;
    } else if (std::ranges::count(options.measurements, options.clock_measurement, &MeasurementSpec::name) == 0) {
        throw bad_input("clock_measurement: no [[measurement]] is named {}", quote(options.clock_measurement));
    }
}

}  // namespace

std::optional<Options> read_options(const std::vector<std::string>& arguments) {
    Options options{.arguments = arguments};
    const auto flags = apply_flags(arguments, options);
    if (!flags) {
        return std::nullopt;
    }
    if (options.reload || options.lend_perf || options.take_back) {
        return options;  // They must work while the file is bad.
    }
    if (options.config.empty()) {
        options.config = default_config(options.folders);
    }
    if (!options.config.empty()) {
        apply_config_under_flags(*flags, options);
    }
    complete_measurements(options);
    for (const MeasurementSpec& spec : options.measurements) {
        // The daemon would run on without one of several that cannot start, and that must not hide a mistake.
        if (options.check_config || !spec.name.empty()) {
            on_behalf_of(spec.name, [&] { check_source_options(spec.options); });
        }
    }
    options.folders = daemon_folders(options.folders);
    return options;
}

}  // namespace bc635::daemon
