#pragma once

#include <bc635/result.hpp>

#include <vector>

#include "analysis/views/layout.hpp"
#include "cli/common/context.hpp"

namespace bc635::cli {

/// The flags of the commands that print a result.
struct ResultStyle {
    RowScale buckets = RowScale::kFitted;
    bool every_cpu = false;
};

/// --buckets alone.
Setting buckets_setting(ResultStyle& style);
std::vector<Setting> result_style_settings(ResultStyle& style);

/// The layout for standard output.
TextLayout text_layout(const ResultStyle& style);

/// As JSON or as text, by the context. The text holds the result's warnings.
void print_result(const Context& context, const Result& result, const ResultStyle& style = {});

}  // namespace bc635::cli
