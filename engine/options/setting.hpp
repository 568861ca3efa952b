#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

struct Folders;

/// One flag or argument. The daemon's settings are also its configuration keys, with `_` for `-`.
struct Setting {
    enum class Kind {
        kValue,      ///< --name VALUE; the last one wins
        kOnce,       ///< --name VALUE, where a second would pass for asking about two things; it is refused
        kGroup,      ///< --name VALUE, repeated; after each, the kOnce flags may be given again
        kValues,     ///< --name VALUE, applied once for each time that it is given
        kSwitch,     ///< --name, applied as "true"; --name=false also works
        kArgument,   ///< a positional argument
        kArguments,  ///< all remaining positional arguments, applied one by one
    };

    std::string name;         ///< Without dashes; in capitals for a positional argument.
    std::string placeholder;  ///< For the help, such as "DURATION".
    std::string help;
    std::function<void(std::string_view)> apply;  ///< Throws Error for a bad value; the caller adds the name.
    Kind kind = Kind::kValue;
    bool required = false;
    char letter = 0;  ///< The short form, if any.
};

/// What `[[NAME]]` does in the daemon's file. `add` is called for each table, after all the keys outside the tables,
/// with a function that applies the table's keys to the settings that it is given.
struct TableSetting {
    using Fill = std::function<void(const std::vector<Setting>&)>;

    std::string name;
    std::function<void(const Fill&)> add;
};

/// Its name in that file.
std::string key_of(const Setting& setting);
/// Throws Error, naming the nearest known key.
const Setting& find_key(const std::vector<Setting>& settings, std::string_view key);

/// A switch that sets `target`.
Setting switch_setting(std::string name, std::string help, bool& target);
/// A required positional argument that is stored as it is.
Setting argument_setting(std::string name, std::string help, std::string& target);

/// --run-dir and --state-dir.
std::vector<Setting> folder_settings(Folders& folders);

inline void append(std::vector<Setting>& settings, const std::vector<Setting>& more) {
    settings.insert(settings.end(), more.begin(), more.end());
}

}  // namespace bc635
