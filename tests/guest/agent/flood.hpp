#pragma once

namespace bc635::guest {

/// Sends a small frame about every millisecond, for ever, so that the interface keeps interrupting. Throws Error.
[[noreturn]] void flood(const char* interface);

}  // namespace bc635::guest
