#include "engine/options/setting.hpp"

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/folders.hpp"

namespace bc635 {
namespace {

Setting folder_setting(std::string name, std::string help, Path& folder) {
    return {std::move(name), "DIR", std::move(help), [&folder](std::string_view text) {
                if (text.empty() || text.find('\0') != std::string_view::npos) {
                    throw bad_input("give the path of a folder");
                }
                folder = text;
            }};
}

}  // namespace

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
