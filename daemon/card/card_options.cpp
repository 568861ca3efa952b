#include "daemon/card/card_options.hpp"

#include <algorithm>

#include "driver/control/settings.hpp"

namespace bc635::daemon {

Setting card_flag(std::vector<std::string>& assignments) {
    const auto apply = [&assignments](std::string_view text) {
        const Assignment checked = parse_standing_assignment(text);
        const std::string start = checked.setting->name + "=";
        const auto same =
            std::ranges::find_if(assignments, [&](const std::string& other) { return other.starts_with(start); });
        (same == assignments.end() ? assignments.emplace_back() : *same) = start + checked.text;
    };
    return {"card", "NAME=VALUE", "A card setting to apply at the start; 'bc635ctl card get' lists them", apply,
            Setting::Kind::kValues};
}

}  // namespace bc635::daemon
