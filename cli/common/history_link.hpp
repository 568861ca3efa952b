#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/context.hpp"
#include "engine/history/query.hpp"

namespace bc635::cli {

/// --from and --to.
std::vector<Setting> span_settings(HistoryQuery& query);

/// What a RESULT of the form history:FROM..TO or history:NAME:FROM..TO asks for; nothing for another. Throws Error.
std::optional<HistoryQuery> history_argument(const std::string& argument);

/// From the daemon if one answers, and else from the state folder. --measurement applies. Throws Error.
HistorySpan read_history(const Context& context, HistoryQuery query);

/// What --from, --to or --last ask for, and else the live result. Throws Error.
Result live_or_past(const Context& context, const HistoryQuery& asked);

}  // namespace bc635::cli
