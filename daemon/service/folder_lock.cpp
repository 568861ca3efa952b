#include "daemon/service/service.hpp"

#include <fcntl.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {

Fd lock_folder(const Path& folder, std::string_view role, mode_t mode) {
    try {
        make_folder(folder, mode);
    } catch (const Error& error) {
        throw environment_error("{}; choose another with --{}-dir", error.what(), role);
    }
    // The file is private, because anyone who can read it could hold a lock on it.
    const Path path = folder / fmt::format("{}.lock", role);
    Fd file = open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    // This kind of lock ends with its process, and the kernel names the holder, so nothing is written or left stale.
    struct flock lock {};
    lock.l_type = F_WRLCK;
    if (file && fcntl(file.get(), F_SETLK, &lock) == 0) {
        return file;
    }
    if (!file || (errno != EAGAIN && errno != EACCES)) {
        throw environment_error("cannot lock {}: {}; run as the folder's owner, or choose another --{}-dir",
                                quote(path.native()), errno_text(), role);
    }
    fcntl(file.get(), F_GETLK, &lock);
    throw environment_error("another bc635d{} uses the {} folder {}; stop it, or choose another --{}-dir",
                            lock.l_pid > 0 ? fmt::format(" (pid {})", lock.l_pid) : "", role, quote(folder.native()),
                            role);
}

}  // namespace bc635::daemon
