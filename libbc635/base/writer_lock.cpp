#include "libbc635/base/writer_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <functional>

#include "libbc635/base/draft_file.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

Fd open_lock_file(const Path& lock_path, const Path& name) {
    const auto create = [&] { return open_file(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0644); };
    Fd file = create();
    if (!file && errno == EACCES) {
        // It may be another user's, as after a run under sudo was killed.
        if (const Fd theirs = open_file(lock_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)) {
            lock_open_file(theirs.get(), name);
            unlink(lock_path.c_str());
        }
        file = create();
    }
    if (!file) {
        throw write_error(name);
    }
    return file;
}

}  // namespace

void lock_open_file(int fd, const Path& name) {
    // A file that is open only for reading can get only a shared lock, so look for others after taking it.
    struct flock lock {};
    lock.l_type = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? F_RDLCK : F_WRLCK;
    const bool refused = fcntl(fd, F_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
    lock.l_type = F_WRLCK;
    if ((fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) || refused) {
        throw environment_error("another process{} is writing {}; stop it, or choose another file",
                                lock.l_pid > 0 ? fmt::format(" (pid {})", lock.l_pid) : "", quote(name.native()));
    }
}

NameLock::NameLock(const Path& path)
    // A hash, since the name itself may leave no room for a prefix.
    : lock_path_(path.parent_path() / fmt::format(".bc635-lock-{:x}", std::hash<std::string>()(path.filename()))) {
    // The last holder may remove the file between our opening and locking it.
    do {
        file_ = open_lock_file(lock_path_, path);
        lock_open_file(file_.get(), path);
    } while (!leads_to(lock_path_, file_.get()));
    // A full disk still takes an empty file.
    if (!write_all(file_.get(), "\n") || ftruncate(file_.get(), 0) != 0) {
        const int number = errno;
        unlink(lock_path_.c_str());
        throw write_error(path, number);
    }
}

NameLock::~NameLock() {
    if (leads_to(lock_path_, file_.get())) {
        unlink(lock_path_.c_str());
    }
}

}  // namespace bc635
