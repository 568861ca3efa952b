#include "cli/common/gate_flags.hpp"

#include <algorithm>
#include <iterator>

#include "libbc635/base/text.hpp"

namespace bc635::cli {

Setting limits_setting(std::string name, std::string help, LimitOn subject, std::vector<GateLimit>& limits) {
    const auto add = [&limits, subject](std::string_view text) {
        std::ranges::move(parse_limits(text, subject), std::back_inserter(limits));
    };
    return {std::move(name), "FIGURE=VALUE", std::move(help), add, Setting::Kind::kValues};
}

Setting series_setting(std::string help, std::vector<std::string>& selectors) {
    const auto add = [&selectors](std::string_view text) {
        for (const std::string_view selector : split(text, ',')) {
            selectors.emplace_back(trim(selector));
        }
    };
    return {"series", "NAME:STAGE:cpuN", std::move(help), add, Setting::Kind::kValues};
}

}  // namespace bc635::cli
