#pragma once

#include <sys/socket.h>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// Calls `bind` or `connect` on a Unix socket, also with a path too long for sockaddr_un. False, with errno set, if
/// it fails.
bool use_socket_path(int (*call)(int, const sockaddr*, socklen_t), int socket, const Path& path);

}  // namespace bc635
