// A result in the formats of other tools.
#pragma once

#include <bc635/result.hpp>

#include <string>

#include "analysis/views/layout.hpp"

namespace bc635 {

/// A row for each bucket of each series. With kFitted the buckets are written as they are stored.
std::string format_csv(const Result& result, RowScale scale = RowScale::kFitted);

/// The histogram as cyclictest 0.85 to 2.6 print it, with a column for each series. `caveats` gets a sentence for each
/// thing that the table cannot say truly.
std::string format_cyclictest(const Result& result, std::vector<std::string>& caveats);

}  // namespace bc635
