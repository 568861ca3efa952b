#include "libbc635/client/socket_address.hpp"

#include <fcntl.h>
#include <sys/un.h>

#include "libbc635/base/time.hpp"

namespace bc635 {

bool use_socket_path(int (*call)(int, const sockaddr*, socklen_t), int socket, const Path& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    std::string name = path;
    Fd folder;
    if (name.size() >= sizeof address.sun_path) {
        folder = open_file(path.parent_path(), O_PATH | O_DIRECTORY);
        if (!folder) {
            return false;
        }
        name = fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().native());
    }
    if (name.size() >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return false;
    }
    name.copy(address.sun_path, name.size());
    return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Fd connect_patiently(const Path& path, std::int64_t patience_ns) {
    Fd link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{patience_ns / kSecond, patience_ns % kSecond / kMicrosecond};
    const bool connected = link && setsockopt(link.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
                           use_socket_path(connect, link.get(), path);
    return connected ? std::move(link) : Fd();
}

}  // namespace bc635
