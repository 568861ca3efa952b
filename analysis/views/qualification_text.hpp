#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/judge/qualification.hpp"
#include "analysis/views/text_table.hpp"

/// The words of a qualification, for the terminal, the JSON and the page alike.
namespace bc635 {

/// What follows "pass: ", "fail: " or "unproven: ".
std::string explain_verdict(const Qualification& qualification);
/// What a reader must know before relying on the verdict, each after a word for its kind.
std::vector<std::pair<std::string, std::string>> reservations_of(const Qualification& qualification);
/// The headings, and a row for each phase: its name, its verdict, a remark, and then figures.
std::vector<TableRow> phase_rows(const Qualification& qualification);

/// The most own time first: a count would put many near misses above a few long stalls.
std::vector<Culprit> gravest_culprits(const Qualification& qualification, std::size_t most);
/// What it is about, what to do, and a command for root or nothing: for the gravest culprits, then from `doctor`.
std::vector<TableRow> changes_to_make(const Qualification& qualification);

/// The series of the last stage, which is what an application sees.
std::vector<Series> last_stage_of(const Result& result);

std::string format_qualification(const Qualification& qualification);
Value to_value(const Qualification& qualification);

}  // namespace bc635
