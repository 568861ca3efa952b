#include "libbc635/capture/destination.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

SingleFile::SingleFile(const Path& path) : replaces_(path != "-") {
    file_.name = replaces_ ? path.native() : "standard output";
    file_.fd =
        replaces_ ? open_file(path, O_WRONLY | O_CREAT | O_NOCTTY, 0640) : Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!file_.fd) {
        const bool mistyped = errno == ENOENT || errno == EISDIR || errno == ENOTDIR || errno == ENAMETOOLONG;
        throw Error(mistyped ? Error::Kind::kBadInput : Error::Kind::kEnvironment,
                    fmt::format("cannot write {}: {}; choose another file with -w", quote(file_.name), errno_text()));
    }
    if (isatty(file_.fd.get()) == 1) {
        throw bad_input("packets cannot be written to a terminal; give -w a file, or add '| tshark -r -'");
    }
}

CaptureFile SingleFile::open_next(std::int64_t /*unix_ns*/) {
    // A pipe or a device refuses with EINVAL, and has nothing to empty.
    if (replaces_ && ftruncate(file_.fd.get(), 0) != 0 && errno != EINVAL) {
        throw environment_error("cannot empty {}: {}", quote(file_.name), errno_text());
    }
    return std::move(file_);
}

}  // namespace bc635
