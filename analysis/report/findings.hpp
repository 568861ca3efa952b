#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/subject.hpp"

/// The words and tables of a report, as plain text that either format lays out.
namespace bc635::plots {

struct Phrase {
    std::string text;
    std::string_view tone;  ///< A class of the style sheets: good, bad, warn or faint.
};

/// A line above the plots.
struct Headline {
    Phrase lead;
    std::string text;
};

struct Row {
    std::vector<Phrase> cells;
    std::optional<std::size_t> curve;
};

struct Table {
    std::string id;
    std::string title;
    std::string caption;
    std::vector<std::string> headings;
    std::size_t text_columns = 1;  ///< The columns after these hold figures, and line up on the right.
    std::vector<Row> rows;
};

/// What is simulated, the gravest verdicts, and what casts doubt on the figures.
std::vector<Headline> headlines_of(const Subject& subject);

/// Those that have rows. Without `muted_too`, the percentiles of grey curves are left out.
std::vector<Table> tables_of(const Subject& subject, bool muted_too);

std::string_view tone_of(Verdict verdict);
/// The two sides of a comparison, as the report names them.
std::string side_name(const Side& side, const Side& other);
/// The results' own warnings, and those about each name and stage, each after what it is about.
std::vector<std::pair<std::string, std::string>> warnings_of(const Subject& subject);

}  // namespace bc635::plots
