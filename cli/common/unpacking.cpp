#include "cli/common/unpacking.hpp"

#include <archive.h>
#include <fcntl.h>
#include <zlib.h>

#include <memory>
#include <vector>

#include "engine/packets/packets.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::cli {
namespace {

/// zlib comes first, because libarchive does not check gzip's checksum. Each passes on what is not its own.
class Unpacker {
public:
    explicit Unpacker(int fd) {
        Fd own(fcntl(fd, F_DUPFD_CLOEXEC, 0));
        if (!own) {
            throw bad_input("it cannot be read: {}", errno_text());
        }
        gzip_.reset(gzdopen(own.get(), "rb"));
        if (!gzip_ || !archive_) {
            throw std::bad_alloc();
        }
        own.release();
        archive_read_support_filter_xz(archive_.get());
        archive_read_support_filter_zstd(archive_.get());
        archive_read_support_format_empty(archive_.get());
        archive_read_support_format_raw(archive_.get());
        archive_entry* entry = nullptr;
        const int opened = archive_read_open(archive_.get(), this, nullptr, read_block, nullptr);
        const int status = opened == ARCHIVE_OK ? archive_read_next_header(archive_.get(), &entry) : opened;
        is_empty_ = status == ARCHIVE_EOF;
        if (status < ARCHIVE_OK) {
            throw failure();
        }
    }

    std::size_t read(char* buffer, std::size_t size) {
        const la_ssize_t got = is_empty_ ? 0 : archive_read_data(archive_.get(), buffer, size);
        return got >= 0 ? got : throw failure();
    }

private:
    static la_ssize_t read_block(archive* /*reader*/, void* unpacker, const void** block) {
        Unpacker& self = *static_cast<Unpacker*>(unpacker);
        *block = self.block_.data();
        const int got = gzread(self.gzip_.get(), self.block_.data(), self.block_.size());
        self.errno_ = errno;
        gzerror(self.gzip_.get(), &self.gzip_status_);
        return self.gzip_status_ == Z_OK ? got : -1;
    }

    Error failure() const {
        if (gzip_status_ == Z_ERRNO) {
            return bad_input("it cannot be read: {}", errno_text(errno_));
        }
        if (gzip_status_ == Z_MEM_ERROR || archive_errno(archive_.get()) == ENOMEM) {
            return environment_error("there is not enough memory to unpack it; raise the limit on memory");
        }
        const char* cause = gzip_status_ == Z_OK ? archive_error_string(archive_.get()) : "gzip";
        return bad_input("the compressed data is damaged or cut short ({}); copy it again",
                         cause != nullptr ? cause : "unknown cause");
    }

    std::vector<char> block_ = std::vector<char>(64U << 10);
    std::unique_ptr<gzFile_s, int (*)(gzFile)> gzip_{nullptr, gzclose};
    std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
    int gzip_status_ = Z_OK;
    int errno_ = 0;
    bool is_empty_ = false;
};

}  // namespace

Result read_packed_result(int fd, const ReadOptions& options) {
    Unpacker unpacker(fd);
    const auto next = [&](char* buffer, std::size_t size) { return unpacker.read(buffer, size); };
    return read_arrivals_or(next, options, read_result);
}

std::string label_of_file(const Path& path) {
    const Path ending = path.extension();
    return (ending == ".gz" || ending == ".xz" || ending == ".zst" ? path.stem() : path).stem();
}

}  // namespace bc635::cli
