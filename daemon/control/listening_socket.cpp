#include "daemon/control/listening_socket.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/socket_address.hpp"

namespace bc635::daemon {
namespace {

Fd unix_socket() {
    return Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void remove_stale_socket(const Path& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) {
        return;
    }
    if (!S_ISSOCK(status.st_mode)) {
        throw environment_error("{} is not a socket; move it away, or choose another --run-dir", quote(path.native()));
    }
    // The folder's lock rules out another daemon, unless somebody has deleted the lock file.
    if (use_socket_path(connect, unix_socket().get(), path) || errno == EAGAIN) {
        throw environment_error("another process listens on {}; stop it, or choose another --run-dir",
                                quote(path.native()));
    }
    if (unlink(path.c_str()) == 0) {
        log(LogLevel::kInfo, "removed the stale socket {}", path.native());
    }
}

}  // namespace

ListeningSocket::ListeningSocket(Path path) : path_(std::move(path)) {
    remove_stale_socket(path_);
    socket_ = unix_socket();
    // Nobody can connect before `listen`, so the mode that the umask gave is never in force.
    if (!socket_ || !use_socket_path(bind, fd(), path_) || chmod(path_.c_str(), 0660) != 0 ||
        listen(fd(), SOMAXCONN) != 0) {
        throw environment_error("cannot listen on {}: {}", quote(path_.native()), errno_text());
    }
}

ListeningSocket::~ListeningSocket() {
    unlink(path_.c_str());
}

}  // namespace bc635::daemon
