#pragma once

#include <string_view>

#include "engine/options/setting.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::cli {

/// --output DIR. Sets `folder` to its default, which is the command's name and the time.
Setting output_folder_setting(std::string_view command, std::string_view contents, Path& folder);

/// Makes it if need be, and holds it for as long as the descriptor lasts. Throws Error.
Fd lock_output_folder(const Path& folder);

}  // namespace bc635::cli
