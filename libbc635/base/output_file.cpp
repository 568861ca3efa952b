#include "libbc635/base/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libbc635/base/draft_file.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

Error unusable_path(const Path& path, int number) {
    const bool mistyped = number == ENOENT || number == EISDIR || number == ENOTDIR || number == ENAMETOOLONG;
    return {mistyped ? Error::Kind::kBadInput : Error::Kind::kEnvironment, write_error(path, number).what()};
}

/// Also to a file that does not exist yet.
Path follow_links(Path path) {
    constexpr int kMostLinks = 40;
    std::error_code error;
    for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(path, error); ++links) {
        path = path.parent_path() / std::filesystem::read_symlink(path, error);
    }
    return path;
}

/// The error number that renaming another file to this name would give, or 0.
int why_irreplaceable(const Path& path) {
    struct statx status {};
    if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) != 0) {
        return errno == ENOENT ? 0 : errno;
    }
    if (S_ISDIR(status.stx_mode)) {
        return EISDIR;
    }
    if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
        return EBUSY;
    }
    // rmdir cannot remove a file, but first checks all that guards its name: a sticky folder, chattr +i or +a.
    return rmdir(path.c_str()) != 0 && errno == EPERM ? EPERM : 0;
}

}  // namespace

OutputFile::OutputFile(const Path& path, Old old) : path_(path), keeps_old_(old == Old::kKeep) {
    struct stat status {};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (!exists && errno != ENOENT) {
        throw unusable_path(path, errno);
    }
    if (S_ISDIR(status.st_mode) || S_ISSOCK(status.st_mode)) {
        throw unusable_path(path, S_ISDIR(status.st_mode) ? EISDIR : ENXIO);
    }
    // A file without a name, as /dev/fd/3 may be, cannot be replaced either.
    if (exists && (!S_ISREG(status.st_mode) || status.st_nlink == 0)) {
        if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
            throw write_error(path);
        }
        return;
    }
    path_ = follow_links(path);
    if (!path_.has_filename() || stat((path_.parent_path() / ".").c_str(), &status) != 0) {
        throw unusable_path(path_, ENOENT);
    }
    lock_.emplace(path_);
    if (held_ = open_file(path_, O_RDONLY | O_NONBLOCK); held_) {
        lock_open_file(held_.get(), path_);
    }
    if (const int number = why_irreplaceable(path_); number != 0) {
        throw write_error(path_, number);
    }
    if (const int number = exists && keeps_old_ ? why_irreplaceable(old_path()) : 0; number != 0) {
        throw environment_error("cannot keep the old file as {}: {}", quote(old_path().native()), errno_text(number));
    }
}

void OutputFile::write(std::string_view data) {
    if (!is_stream()) {
        held_ = replace(data, 0666);
    } else if (const Fd stream = open(0); !write_all(stream.get(), data)) {
        throw write_error(path_);
    }
}

Fd OutputFile::open(mode_t new_mode) {
    Fd file = is_stream() ? open_file(path_, O_WRONLY | O_NOCTTY | O_TRUNC) : replace("", new_mode);
    if (!file) {
        throw write_error(path_);
    }
    return file;
}

Fd OutputFile::replace(std::string_view data, mode_t new_mode) {
    DraftFile draft(path_, new_mode);
    lock_open_file(draft.fd(), path_);
    draft.write(data);
    std::error_code ignored;
    if (keeps_old_ && std::filesystem::is_regular_file(path_, ignored)) {
        const Path old = old_path();
        unlink(old.c_str());
        // With a link, the name is never without a file. FAT has none, and another user's file may get none.
        if (link(path_.c_str(), old.c_str()) != 0 && rename(path_.c_str(), old.c_str()) != 0) {
            throw environment_error("cannot keep the old file as {}: {}", quote(old.native()), errno_text());
        }
    }
    keeps_old_ = false;
    draft.put_in_place();
    return draft.release();
}

}  // namespace bc635
