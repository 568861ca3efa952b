#pragma once

#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// A Unix socket of mode 0660 that does not block. It replaces a socket that a dead process left, and removes its own.
class ListeningSocket {
public:
    /// Throws Error.
    explicit ListeningSocket(Path path);
    ~ListeningSocket();

    int fd() const noexcept { return socket_.get(); }

private:
    Path path_;
    Fd socket_;
};

}  // namespace bc635::daemon
