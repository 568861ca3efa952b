#include "engine/options/setting.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/folders.hpp"

namespace bc635 {
namespace {

Setting folder_setting(std::string name, std::string help, Path& folder) {
    const auto apply = [&folder](std::string_view text) {
        if (text.empty() || text.find('\0') != std::string_view::npos) {
            throw bad_input("give the path of a folder");
        }
        folder = text;
    };
    return {std::move(name), "DIR", std::move(help), apply, Setting::Kind::kOnce};
}

}  // namespace

std::string key_of(const Setting& setting) {
    std::string key = setting.name == "limit" ? "limits" : setting.name;  // The flag gives one, and the key a list.
    std::ranges::replace(key, '-', '_');
    return key;
}

const Setting& find_key(const std::vector<Setting>& settings, std::string_view key) {
    const std::vector<std::string> keys = mapped(settings, key_of);
    const auto known = std::ranges::find(keys, key);
    if (known == keys.end()) {
        throw bad_input("unknown key {}; did you mean '{}'?", quote(key), nearest(key, keys));
    }
    return settings[known - keys.begin()];
}

std::vector<Setting> folder_settings(Folders& folders) {
    return {folder_setting("run-dir", "The folder of the daemon's socket (or BC635_RUN_DIR)", folders.run),
            folder_setting("state-dir", "The folder of the saved runs (or BC635_STATE_DIR)", folders.state)};
}

Setting switch_setting(std::string name, std::string help, bool& target) {
    const auto apply = [&target](std::string_view text) { target = parse_choice(text, {"true", "false"}) == "true"; };
    return {std::move(name), "", std::move(help), apply, Setting::Kind::kSwitch};
}

Setting argument_setting(std::string name, std::string help, std::string& target) {
    const auto apply = [&target](std::string_view text) { target = text; };
    return {std::move(name), "", std::move(help), apply, Setting::Kind::kArgument, true};
}

}  // namespace bc635
