#include "daemon/config/options.hpp"

#include <algorithm>
#include <utility>

#include "daemon/card/card_options.hpp"
#include "daemon/config/config_file.hpp"
#include "engine/options/command_line.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

constexpr const char* kServiceConfig = "/etc/bc635/bc635d.toml";

Setting log_level_setting(LogLevel& level) {
    return {"log-level", "LEVEL", "Log from this level up: debug, info (the default), warning or error",
            [&level](std::string_view text) {
                const std::vector<std::string> names{"debug", "info", "warning", "error"};
                level = static_cast<LogLevel>(std::ranges::find(names, parse_choice(text, names)) - names.begin());
            }};
}

Setting timer_priority_setting(int& priority) {
    return {"timer-priority", "N", "The timer service's SCHED_FIFO priority; 0, the default, for an ordinary thread",
            [&priority](std::string_view text) { priority = static_cast<int>(parse_integer(text, 0, 99)); }};
}

Setting config_setting(Path& config) {
    return {"config", "FILE", fmt::format("A TOML file of settings; the service reads {}", kServiceConfig),
            [&config](std::string_view text) {
                if (text.empty()) {
                    throw bad_input("the file's name is empty");
                }
                config = text;
            }};
}

std::vector<Setting> service_step_settings(Options& options) {
    return {switch_setting("reload", "Have the running daemon read its settings again, and exit", options.reload),
            {"lend-to", "USER", "For the service, as root: give this user the files that the settings need, and exit",
             [&options](std::string_view text) {
                 if (text.empty()) {
                     throw bad_input("the user's name is empty");
                 }
                 options.lend_to = text;
             }},
            switch_setting("take-back", "For the service, as root: undo --lend-to, and exit", options.take_back)};
}

/// Returns the names of the flags that were given; nothing if they only asked for the help or the version.
std::optional<std::vector<std::string>> apply_flags(const std::vector<std::string>& arguments, Options& options) {
    Command program{.name = "bc635d",
                    .help = "Measures interrupt latency for as long as it runs, and answers bc635ctl.",
                    .settings = configurable_settings(options),
                    .run = [] { return 0; }};
    program.settings.push_back(config_setting(options.config));
    program.settings.push_back(switch_setting("check-config", "Check the settings and exit", options.check_config));
    append(program.settings, service_step_settings(options));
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

/// Keys that a flag overrides are checked and then dropped, so that a repeatable flag replaces the file's list.
/// Card settings are overridden one by one.
void apply_config_under_flags(const std::vector<std::string>& flags, Options& options) {
    Options dropped;
    const std::vector<Setting> checks = configurable_settings(dropped);
    std::vector<Setting> settings = configurable_settings(options);
    for (std::size_t i = 0; i < settings.size(); ++i) {
        if (settings[i].name != "card" && std::ranges::find(flags, settings[i].name) != flags.end()) {
            settings[i] = checks[i];
        }
    }
    const std::vector<std::string> card_flags = std::exchange(options.measure.card_settings, {});
    apply_config(read_file(options.config, kLargestConfig), options.config.native(), settings);
    std::ranges::for_each(card_flags, card_flag(options.measure.card_settings).apply);
}

}  // namespace

std::vector<Setting> configurable_settings(Options& options) {
    std::vector<Setting> settings = measure_settings(options.measure);
    settings.push_back(card_flag(options.measure.card_settings));
    append(settings, store_settings(options.store));
    append(settings, clock_settings(options.clock));
    append(settings, capture_settings(options.capture));
    append(settings, metrics_settings(options.metrics));
    settings.push_back(timer_priority_setting(options.timer_priority));
    append(settings, folder_settings(options.folders));
    settings.push_back(log_level_setting(options.log_level));
    return settings;
}

std::optional<Options> read_options(const std::vector<std::string>& arguments) {
    Options options{.arguments = arguments};
    const auto flags = apply_flags(arguments, options);
    if (!flags) {
        return std::nullopt;
    }
    if (options.reload || options.take_back) {
        return options;  // They must work while the file is bad.
    }
    if (options.config.empty()) {
        options.config = default_config(options.folders);
    }
    if (!options.config.empty()) {
        apply_config_under_flags(*flags, options);
    }
    if (options.check_config) {
        check_source_options(options.measure);
    }
    options.folders = daemon_folders(options.folders);
    return options;
}

}  // namespace bc635::daemon
