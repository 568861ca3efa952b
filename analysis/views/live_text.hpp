#pragma once

#include <bc635/result.hpp>

#include <string>

#include "analysis/views/layout.hpp"

namespace bc635 {

/// What the daemon last said.
struct LiveView {
    Value status;
    Result result;
    std::string fault;  ///< Why it has said nothing since; empty while it answers.
};

/// One screen: the state, the percentiles, the misses and the last stage's histogram. It keeps within the layout's rows
/// and columns, and has no control codes.
std::string format_live_screen(const LiveView& view, const TextLayout& layout);

/// One line for a log, without a newline.
std::string format_live_line(const LiveView& view);

}  // namespace bc635
