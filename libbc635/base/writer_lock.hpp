// One writer for a file. These are POSIX locks: they end with their process, and a child does not inherit them.
#pragma once

#include "libbc635/base/file.hpp"

namespace bc635 {

/// Marks an open file as this process's, whatever names it has, until the process closes any descriptor of it.
/// Throws Error, with the holder and `name`, if it is another's. A file system without locks refuses nobody.
void lock_open_file(int fd, const Path& name);

/// Holds a name, whether or not a file has it yet, by a hidden file beside it. One left by a killed process is reused.
class NameLock {
public:
    /// Throws Error if another process holds the name, or if the folder takes no new file or no more data.
    explicit NameLock(const Path& path);
    ~NameLock();

private:
    Path lock_path_;
    Fd file_;
};

}  // namespace bc635
