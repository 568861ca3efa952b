#pragma once

#include "cli/common/context.hpp"

namespace bc635::cli {

/// bc635ctl with all its commands. The sources must be registered, and the context must outlive it.
Command client_program(Context& context);

}  // namespace bc635::cli
