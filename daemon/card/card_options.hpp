#pragma once

#include <string>
#include <vector>

#include "engine/options/setting.hpp"

namespace bc635::daemon {

/// --card NAME=VALUE, and the table [card]. A setting that is given again replaces the earlier value.
Setting card_flag(std::vector<std::string>& assignments);

}  // namespace bc635::daemon
