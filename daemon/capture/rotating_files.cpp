#include "daemon/capture/rotating_files.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/log/log.hpp"
#include "engine/capture/pcapng.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/writer_lock.hpp"

namespace bc635::daemon {
namespace {

struct RotatedFile {
    std::int64_t number;
    Path path;
    std::uint64_t bytes;
};

std::optional<std::int64_t> number_in_file_name(std::string_view file, const std::string& capture) {
    if (!file.starts_with(capture + "-")) {
        return std::nullopt;
    }
    file.remove_prefix(capture.size() + 1);
    std::string shape(file);
    std::ranges::replace_if(shape, is_digit, '0');
    const std::size_t digits = shape.find_first_not_of('0');
    const bool ours = digits >= 8 && digits <= 18 && shape.substr(digits) == "-00000000T000000Z.pcapng";
    return ours ? to_integer(file.substr(0, digits)) : std::nullopt;
}

/// Oldest first.
std::vector<RotatedFile> rotated_files(const Path& folder, const std::string& capture) {
    // Even an empty file costs the disk something, and this bounds their number.
    constexpr std::uint64_t kLeastCost = 4 * kKibibyte;
    std::vector<RotatedFile> files;
    for (const std::string& name : list_folder(folder)) {
        const auto number = number_in_file_name(name, capture);
        struct stat status {};
        if (number && lstat((folder / name).c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
            files.push_back({*number, folder / name, std::max<std::uint64_t>(status.st_size, kLeastCost)});
        }
    }
    std::ranges::sort(files, {}, &RotatedFile::number);
    return files;
}

/// Nothing in a daemon that is no member of it.
std::optional<gid_t> capture_group() {
    group entry{};
    group* found = nullptr;
    std::vector<char> text(kMebibyte);
    getgrnam_r("bc635-capture", &entry, text.data(), text.size(), &found);
    return found != nullptr && group_member(entry.gr_gid) != 0 ? std::optional(entry.gr_gid) : std::nullopt;
}

}  // namespace

void regroup_captures(const Path& own_folder, const Path& chosen_folder) {
    const std::optional<gid_t> readers = capture_group();
    std::vector<Path> paths{own_folder};
    for (const Path& folder : {own_folder, chosen_folder}) {
        for (const std::string& name : list_folder(folder)) {
            if (name.ends_with(".pcapng")) {
                paths.push_back(folder / name);
            }
        }
    }
    for (const Path& path : paths) {
        const Fd file = open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
        struct stat status {};
        if (readers && fstat(file.get(), &status) == 0 && status.st_gid == getegid() &&
            fchown(file.get(), status.st_uid, *readers) != 0) {
            log(LogLevel::kWarning, "cannot give {} to the group bc635-capture: {}", path.native(), errno_text());
        }
    }
}

CaptureFile RotatingFiles::open_next(std::int64_t unix_ns) {
    make_folder(folder_, 0750);
    const std::vector<RotatedFile> files = rotated_files(folder_, spec_.name);
    std::uint64_t needed = spec_.rotate_bytes;
    for (const RotatedFile& file : files) {
        needed += file.bytes;
        last_number_ = std::max(last_number_, file.number);
    }
    for (auto oldest = files.begin(); needed > spec_.disk_cap_bytes && oldest != files.end(); ++oldest) {
        const std::uint64_t packets = pcapng::count_packets(oldest->path);
        if (unlink(oldest->path.c_str()) == 0) {
            ++deleted_.files;
            deleted_.packets += packets;
            log(LogLevel::kInfo, "capture {}: deleted {}, with {} packets, to stay under disk_cap", spec_.name,
                oldest->path.filename().native(), format_count(packets));
        } else if (errno != ENOENT) {
            throw environment_error("cannot delete {} to stay under disk_cap: {}", quote(oldest->path.native()),
                                    errno_text());
        }
        needed -= oldest->bytes;
    }

    std::string time = format_time(std::max<std::int64_t>(unix_ns, 0));
    std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
    const Path path = folder_ / fmt::format("{}-{:08}-{}.pcapng", spec_.name, last_number_ + 1, time);
    // Private until it has its group, since a reader that opened it before would keep it.
    const std::optional<gid_t> readers = capture_group();
    Fd fd = open_file(path, O_WRONLY | O_CREAT | O_EXCL, readers ? 0600 : 0640);
    if (!fd) {
        throw environment_error("cannot make a file in {}: {}", quote(folder_.native()), errno_text());
    }
    if (readers && fchown(fd.get(), geteuid(), *readers) == 0) {
        fchmod(fd.get(), 0640);
    }
    ++last_number_;
    lock_open_file(fd.get(), path);
    return {std::move(fd), path.native()};
}

}  // namespace bc635::daemon
