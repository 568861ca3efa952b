#include "libbc635/base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "libbc635/base/draft_file.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/output_file.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

Fd& Fd::operator=(Fd&& other) noexcept {
    const Fd replaced(std::exchange(fd_, other.release()));
    return *this;
}

Fd::~Fd() {
    if (fd_ >= 0) {
        const int earlier = errno;
        close(fd_);
        errno = earlier;
    }
}

Fd open_file(const Path& path, int flags, mode_t mode) noexcept {
    return Fd(open(path.c_str(), flags | O_CLOEXEC, mode));
}

std::optional<FileIdentity> identify_file(const Path& path) noexcept {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? std::optional(FileIdentity{status.st_dev, status.st_ino}) : std::nullopt;
}

bool leads_to(const Path& path, int fd) noexcept {
    struct stat status {};
    return fstat(fd, &status) == 0 && identify_file(path) == FileIdentity{status.st_dev, status.st_ino};
}

std::string read_all(int fd, std::string_view name, std::size_t limit) {
    const auto too_large = [&] {
        const bool in_mib = limit >= (1U << 20);
        return bad_input("{} is larger than the limit of {} {}", quote(name), limit >> (in_mib ? 20 : 10),
                         in_mib ? "MiB" : "KiB");
    };
    struct stat status {};
    const std::size_t expected = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    if (expected > limit) {
        throw too_large();
    }
    std::string data(std::max<std::size_t>(expected + 1, 4096), '\0');
    std::size_t size = 0;
    while (size <= limit) {
        if (size == data.size()) {
            data.resize(std::min(2 * size, limit + 1));
        }
        const ssize_t got = read(fd, data.data() + size, data.size() - size);
        if (got == 0) {
            data.resize(size);
            return data;
        }
        if (got < 0 && errno != EINTR) {
            throw bad_input("cannot read {}: {}", quote(name), errno_text());
        }
        size += std::max<ssize_t>(got, 0);
    }
    throw too_large();
}

Fd open_to_read(const Path& path) {
    Fd file = open_file(path, O_RDONLY);
    if (!file) {
        const int number = errno;
        throw Error(number == EACCES ? Error::Kind::kEnvironment : Error::Kind::kBadInput,
                    fmt::format("cannot read {}: {}", quote(path.native()), errno_text(number)));
    }
    return file;
}

std::string read_file(const Path& path, std::size_t limit) {
    return read_all(open_to_read(path).get(), path.native(), limit);
}

std::optional<std::string> read_attribute(const Path& path) {
    constexpr std::size_t kLargest = 64U << 20;
    const Fd file = open_file(path, O_RDONLY);
    try {
        return file ? std::optional(std::string(trim(read_all(file.get(), path.native(), kLargest)))) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<std::int64_t> read_integer_attribute(const Path& path) {
    return to_integer(read_attribute(path).value_or(""));
}

bool write_attribute(const Path& path, std::string_view text) noexcept {
    const Fd file = open_file(path, O_WRONLY | O_TRUNC);
    return file && write_all(file.get(), text);
}

bool write_all(int fd, std::string_view data) noexcept {
    while (!data.empty()) {
        const ssize_t written = write(fd, data.data(), data.size());
        if (written < 0 && errno != EINTR) {
            return false;
        }
        data.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
}

bool write_atomically(const Path& path, std::string_view data, IfExists if_exists) {
    const DraftFile draft(path);
    draft.write(data);
    return draft.put_in_place(if_exists);
}

void write_output_file(const Path& path, std::string_view data) {
    OutputFile(path).write(data);
}

void remove_unfinished_files(const Path& folder) {
    for (const std::string& name : list_folder(folder)) {
        if (name.starts_with(kUnfinishedPrefix)) {
            unlink((folder / name).c_str());
        }
    }
}

std::vector<std::string> list_folder(const Path& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        names.push_back(entry->path().filename());
    }
    std::ranges::sort(names);
    return names;
}

void make_folder(const Path& folder, mode_t mode) {
    const Path whole = folder.has_filename() ? folder : folder.parent_path();
    std::error_code error;
    if (whole.has_parent_path()) {
        std::filesystem::create_directories(whole.parent_path(), error);
    }
    if (!error && mkdir(whole.c_str(), mode) != 0) {
        error.assign(errno == EEXIST ? ENOTDIR : errno, std::generic_category());
    }
    std::error_code ignored;
    if (!std::filesystem::is_directory(whole, ignored)) {
        throw environment_error("cannot make the folder {}: {}", quote(folder.native()), error.message());
    }
}

}  // namespace bc635
