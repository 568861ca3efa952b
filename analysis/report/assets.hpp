#pragma once

#include <string_view>

/// The files beside this one. The build embeds them.
namespace bc635::plots {

extern const std::string_view kPlotStyle;   ///< plot.css
extern const std::string_view kPageStyle;   ///< page.css
extern const std::string_view kPageScript;  ///< page.js

}  // namespace bc635::plots
