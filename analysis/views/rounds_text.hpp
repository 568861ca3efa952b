#pragma once

#include <string>
#include <vector>

#include "analysis/judge/comparison.hpp"
#include "analysis/views/text_table.hpp"

namespace bc635 {

/// A table of a folder's rounds for each name and stage; nothing for a single run.
std::string format_rounds(const NamedResult& run);

/// "10 pairs of alternating rounds".
std::string describe_evidence(const Matchup& matchup);

/// The headings, and a row for each figure of this contest, ending in its finding.
std::vector<TableRow> change_rows(const Judgement& judgement, const Contest& contest);

}  // namespace bc635
