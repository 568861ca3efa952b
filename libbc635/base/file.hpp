#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bc635 {

using Path = std::filesystem::path;

/// Owns a file descriptor.
class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) noexcept : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept;
    ~Fd();

    int get() const noexcept { return fd_; }
    int release() noexcept { return std::exchange(fd_, -1); }
    explicit operator bool() const noexcept { return fd_ >= 0; }

private:
    int fd_ = -1;
};

/// Opens with O_CLOEXEC. On failure the Fd is empty and errno is set.
Fd open_file(const Path& path, int flags, mode_t mode = 0666) noexcept;

/// Throws Error, naming the file.
Fd open_to_read(const Path& path);

/// The file system and the inode, which tell a file from one that is made in its place later.
using FileIdentity = std::pair<dev_t, ino_t>;
std::optional<FileIdentity> identify_file(const Path& path) noexcept;
/// Whether the path leads to this open file.
bool leads_to(const Path& path, int fd) noexcept;

/// Everything up to the end. Each throws Error if it cannot read, or finds more than `limit` bytes.
std::string read_all(int fd, std::string_view name, std::size_t limit);
std::string read_file(const Path& path, std::size_t limit);

/// A sysfs or procfs file without its surrounding white space, or nothing if it cannot be read.
std::optional<std::string> read_attribute(const Path& path);
std::optional<std::int64_t> read_integer_attribute(const Path& path);
/// False, with errno set, if the file is missing or refuses the text.
bool write_attribute(const Path& path, std::string_view text) noexcept;

/// False, with errno set, if not all could be written.
bool write_all(int fd, std::string_view data) noexcept;

enum class IfExists { kReplace, kFail };

/// Writes beside the path, syncs, renames and syncs the folder, so a crash or a full disk leaves the old file or the
/// new one. Returns false if the file exists and may not be replaced. Throws Error.
bool write_atomically(const Path& path, std::string_view data, IfExists if_exists = IfExists::kReplace);
/// The same for a path that a user chose, by the rules of OutputFile: one writer, and the old file kept as FILE.old.
void write_output_file(const Path& path, std::string_view data);
/// Removes what `write_atomically` left in the folder when its process died. No other process may be writing there.
void remove_unfinished_files(const Path& folder);

/// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> list_folder(const Path& folder);
/// Makes the folder, and its parents, if it is missing. Throws Error.
void make_folder(const Path& folder, mode_t mode);

}  // namespace bc635
