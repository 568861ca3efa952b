#pragma once

#include <string>
#include <string_view>

namespace bc635 {

/// The text as UTF-8 with LF line endings, and without byte-order marks, terminal codes and no-break spaces. Every line
/// keeps its number. It is copied into `storage` only if it must change. Throws Error for what is not text.
std::string_view as_plain_text(std::string_view bytes, std::string& storage);

}  // namespace bc635
