#pragma once

#include <bc635/result.hpp>

#include <string>

#include "analysis/views/layout.hpp"

namespace bc635 {

/// A row for each bucket of each series. With kFitted the buckets are written as they are stored.
std::string format_csv(const Result& result, RowScale scale = RowScale::kFitted);

}  // namespace bc635
