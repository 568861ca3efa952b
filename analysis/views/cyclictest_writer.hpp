#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

namespace bc635 {

/// The histogram as cyclictest 0.85 to 2.6 print it, with a column for each series. `caveats` gets a sentence for each
/// thing that the table cannot say truly.
std::string format_cyclictest(const Result& result, std::vector<std::string>& caveats);

}  // namespace bc635
