#include "engine/capture/destination.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr mode_t kCaptureFileMode = 0640;

}  // namespace

SingleFile::SingleFile(const Path& path) : file_{.name = path == "-" ? "standard output" : path.native()} {
    if (path != "-" && !output_.emplace(path).is_stream()) {
        return;
    }
    file_.fd = output_ ? output_->open(kCaptureFileMode) : Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    struct stat status {};
    if (fstat(file_.fd.get(), &status) != 0) {
        throw environment_error("cannot write {}: {}", file_.name, errno_text());
    }
    if (isatty(file_.fd.get()) == 1) {
        throw bad_input("packets cannot be written to a terminal; give -w a file, or add '| tshark -r -'");
    }
    // Two captures would garble a pipe as they would a file, but may share /dev/null.
    if (!S_ISCHR(status.st_mode)) {
        lock_open_file(file_.fd.get(), file_.name);
    }
}

CaptureFile SingleFile::open_next(std::int64_t /*unix_ns*/) {
    if (output_ && !output_->is_stream()) {
        file_.fd = output_->open(kCaptureFileMode);
    }
    return std::move(file_);
}

}  // namespace bc635
