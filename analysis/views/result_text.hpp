#pragma once

#include <bc635/result.hpp>

#include <string>

#include "analysis/views/layout.hpp"

namespace bc635 {

/// A line with a bar for each bucket, of which there must be one.
std::string format_histogram_rows(const Histogram& coarse, int columns);

/// The header, the summary, and a histogram for each name and stage with its CPUs pooled. It has no control codes.
std::string format_result(const Result& result, const TextLayout& layout = {});

}  // namespace bc635
