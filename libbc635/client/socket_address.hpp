#pragma once

#include <sys/socket.h>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// Calls `bind` or `connect` on a Unix socket, also with a path too long for sockaddr_un. False, with errno set, if
/// it fails.
bool use_socket_path(int (*call)(int, const sockaddr*, socklen_t), int socket, const Path& path);

/// A stream socket whose `connect` and sends wait that long at most. Empty, with errno set, if it cannot connect.
Fd connect_patiently(const Path& path, std::int64_t patience_ns);

}  // namespace bc635
