#pragma once

#include <string>
#include <vector>

#include "analysis/judge/gate.hpp"
#include "cli/common/context.hpp"
#include "cli/common/result_output.hpp"

namespace bc635::cli {

/// Each may be given many times, and takes a list with commas.
Setting limits_setting(std::string name, std::string help, LimitOn subject, std::vector<GateLimit>& limits);
Setting series_setting(std::string help, std::vector<std::string>& selectors);

Setting allow_partial_setting(GateRules& rules);
Setting force_verdict_setting(CompareOptions& options);

/// What `compare` and `experiment` share.
struct Judging {
    CompareOptions options;
    GateRules rules;
    ResultStyle style;
};
std::vector<Setting> judging_settings(Judging& judging);
/// Prints the comparison of these RESULT arguments, and returns the exit status.
int print_comparison(const Context& context, const std::vector<std::string>& results, const Judging& judging);

inline int exit_status_of(const Gate& gate) {
    return gate.outcome() == GateOutcome::kPass ? kExitDone : kExitCheckFailed;
}

}  // namespace bc635::cli
