#pragma once

#include <string>
#include <vector>

#include "cli/common/context.hpp"
#include "libbc635/judge/gate.hpp"

namespace bc635::cli {

/// Each may be given many times, and takes a list with commas.
Setting limits_setting(std::string name, std::string help, LimitOn subject, std::vector<GateLimit>& limits);
Setting series_setting(std::string help, std::vector<std::string>& selectors);

inline int exit_status_of(const Gate& gate) {
    return gate.outcome() == GateOutcome::kPass ? kExitDone : kExitCheckFailed;
}

}  // namespace bc635::cli
