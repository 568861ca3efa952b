#include "cli/common/gate_flags.hpp"

#include <algorithm>
#include <iterator>

#include "analysis/views/comparison_text.hpp"
#include "analysis/views/gate_text.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/terminal.hpp"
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

Setting allow_partial_setting(GateRules& rules) {
    return switch_setting("allow-partial", "Let a result pass that covers less than was asked for",
                          rules.allow_partial);
}

Setting force_verdict_setting(CompareOptions& options) {
    return switch_setting("force", "Give a verdict although period, stage, simulation or threads differ",
                          options.force);
}

std::vector<Setting> judging_settings(Judging& judging) {
    return {
        series_setting("Only these series; any part may be left out. Give it twice to compare one series with another",
                       judging.options.series),
        limits_setting("max-regression",
                       "Exit with status 1 if a figure may have risen by more, such as p99=10% or max=20us",
                       LimitOn::kRise, judging.rules.limits),
        allow_partial_setting(judging.rules), force_verdict_setting(judging.options), buckets_setting(judging.style)};
}

int print_comparison(const Context& context, const std::vector<std::string>& results, const Judging& judging) {
    const std::vector<NamedResult> runs = read_result_arguments(context, results);
    const std::vector<Comparison> comparisons = compare(runs, judging.options);
    std::optional<Gate> gate;
    if (!judging.rules.limits.empty()) {
        gate = check_regressions(comparisons, judging.rules);
    }
    if (context.json) {
        print_json(to_value(comparisons).set("gate", gate ? to_value(*gate) : Value()));
    } else {
        print(format_comparisons(comparisons, text_layout(judging.style)) + (gate ? '\n' + format_gate(*gate) : ""));
    }
    return gate ? exit_status_of(*gate) : kExitDone;
}

}  // namespace bc635::cli
