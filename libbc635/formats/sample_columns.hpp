#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libbc635/formats/cells.hpp"

/// Which columns of a table hold samples, as far as their headings tell.
namespace bc635 {

struct SampleHeading {
    enum class Role {
        kOther,
        kLatency,
        kValue,   ///< Any duration, or just "value".
        kIndex,   ///< A running number, a time or a CPU.
        kCount,   ///< It would make the table a histogram.
        kDigest,  ///< A maximum, a mean or the like.
    };

    explicit SampleHeading(std::string heading);

    std::string text;
    std::string name;  ///< In lower case, without the unit, and with _ between its words.
    std::optional<std::int64_t> unit_ns;
    std::optional<std::int64_t> inner_unit_ns;  ///< As in "ms_latency", where the word may also mean something else.
    Role role = Role::kOther;

    /// Whether a histogram could have its counts under it, as under "n" or "cpu0".
    bool may_head_counts() const;
};

/// None unless the line is a row of at least two headings.
std::vector<SampleHeading> sample_headings(std::string_view line, char separator);

/// The places of the column that `choice` names, or else of those whose headings leave no doubt. Throws Error.
std::vector<std::size_t> choose_sample_columns(const std::vector<SampleHeading>& headings, char separator,
                                               std::string_view choice);

}  // namespace bc635
