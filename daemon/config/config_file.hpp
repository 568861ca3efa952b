#pragma once

#include <string_view>
#include <vector>

#include "engine/options/setting.hpp"

namespace bc635::daemon {

inline constexpr std::size_t kLargestConfig = 64U << 10;

/// Applies TOML text to the settings, whose keys are their names with `_` for `-`. Throws Error for the first mistake,
/// naming the file, the line and the key.
void apply_config(std::string_view text, std::string_view file_name, const std::vector<Setting>& settings,
                  const std::vector<TableSetting>& tables = {});

}  // namespace bc635::daemon
