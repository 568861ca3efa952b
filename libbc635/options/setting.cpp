#include "libbc635/options/setting.hpp"

#include "libbc635/base/text.hpp"

namespace bc635 {

Setting switch_setting(std::string name, std::string help, bool& target) {
    const auto apply = [&target](std::string_view text) { target = parse_choice(text, {"true", "false"}) == "true"; };
    return {std::move(name), "", std::move(help), apply, Setting::Kind::kSwitch};
}

Setting argument_setting(std::string name, std::string help, std::string& target) {
    const auto apply = [&target](std::string_view text) { target = text; };
    return {std::move(name), "", std::move(help), apply, Setting::Kind::kArgument, true};
}

}  // namespace bc635
