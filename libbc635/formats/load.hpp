#pragma once

#include <bc635/result.hpp>

#include <string>
#include <string_view>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// What a reader cannot learn from the text itself.
struct ReadOptions {
    std::string label;  ///< For formats that hold no label.
};

/// Reads a result in whichever format the text has. Throws Error, with the line or the field.
Result parse_result(std::string_view text, const ReadOptions& options = {});

/// The same for a file. An import is labelled with its name unless the options give a label. Errors name the file.
Result read_result_file(const Path& path, ReadOptions options = {});

}  // namespace bc635
