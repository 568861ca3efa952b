#pragma once

#include <string_view>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

inline constexpr std::string_view kUnfinishedPrefix = ".bc635-unfinished-";

Error write_error(const Path& path, int number = errno);

/// A hidden file beside `path` that takes its place in one step, or else is removed. Every call throws Error.
class DraftFile {
public:
    /// It gets the mode of the file that it is to replace, and its owner where that is allowed; else `new_mode`.
    explicit DraftFile(Path path, mode_t new_mode = 0666);
    ~DraftFile();

    int fd() const noexcept { return file_.get(); }
    /// Returns once the data is on the disk.
    void write(std::string_view data) const;
    /// Renames it, and syncs the folder. False if the path exists and may not be replaced.
    bool put_in_place(IfExists if_exists = IfExists::kReplace) const;
    Fd release() noexcept { return std::move(file_); }

private:
    Path path_;
    Path folder_;
    Path draft_;
    Fd file_;
};

}  // namespace bc635
