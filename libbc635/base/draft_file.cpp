#include "libbc635/base/draft_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Each step may be refused: only root can give a file away, and some file systems have no modes.
void copy_owner_and_mode(const struct stat& from, int to) {
    struct stat own {};
    if (fstat(to, &own) == 0 && (own.st_uid != from.st_uid || own.st_gid != from.st_gid) &&
        fchown(to, from.st_uid, from.st_gid) != 0) {
        [[maybe_unused]] const int refused = fchown(to, own.st_uid, from.st_gid);
    }
    fchmod(to, from.st_mode & ACCESSPERMS);
}

}  // namespace

Error write_error(const Path& path, int number) {
    return environment_error("cannot write {}: {}", quote(path.native()), errno_text(number));
}

DraftFile::DraftFile(Path path, mode_t new_mode)
    : path_(std::move(path)), folder_(path_.has_parent_path() ? path_.parent_path() : Path(".")) {
    static std::atomic<unsigned> drafts{0};
    draft_ = folder_ / fmt::format("{}{}-{}", kUnfinishedPrefix, getpid(), drafts++);
    unlink(draft_.c_str());
    struct stat old {};
    const bool replaces = stat(path_.c_str(), &old) == 0 && S_ISREG(old.st_mode);
    file_ = open_file(draft_, O_WRONLY | O_CREAT | O_EXCL, replaces ? 0600 : new_mode);
    // In the place of a standard stream that was closed, it would get what is printed.
    if (file_ && file_.get() <= STDERR_FILENO) {
        file_ = Fd(fcntl(file_.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    }
    if (!file_) {
        throw write_error(path_);
    }
    if (replaces) {
        copy_owner_and_mode(old, file_.get());
    }
}

DraftFile::~DraftFile() {
    unlink(draft_.c_str());
}

void DraftFile::write(std::string_view data) const {
    if (!write_all(file_.get(), data) || fsync(file_.get()) != 0) {
        throw write_error(path_);
    }
}

bool DraftFile::put_in_place(IfExists if_exists) const {
    // Unlike rename, link refuses an existing name.
    const bool replaces = if_exists == IfExists::kReplace;
    if ((replaces ? rename(draft_.c_str(), path_.c_str()) : link(draft_.c_str(), path_.c_str())) != 0) {
        if (errno == EEXIST && !replaces) {
            return false;
        }
        throw write_error(path_);
    }
    const Fd folder = open_file(folder_, O_RDONLY | O_DIRECTORY);
    if (folder && fsync(folder.get()) != 0 && errno != EINVAL) {
        throw write_error(path_);
    }
    return true;
}

}  // namespace bc635
