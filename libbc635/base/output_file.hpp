#pragma once

#include <optional>
#include <string_view>

#include "libbc635/base/file.hpp"
#include "libbc635/base/writer_lock.hpp"

namespace bc635 {

/// A file that a user named, held against other processes for as long as this lives. Links are followed. A regular
/// file is whole until it is replaced, and its successor gets its mode. Every call throws Error.
class OutputFile {
public:
    /// Whether the file that is there at first is kept as FILE.old.
    enum class Old { kKeep, kDrop };

    /// Makes sure that it can be created or replaced, and changes nothing.
    explicit OutputFile(const Path& path, Old old = Old::kKeep);

    /// A pipe or a device: it is written to, not replaced, and not held.
    bool is_stream() const noexcept { return !lock_; }
    /// Replaces it, atomically and synced, as often as wanted.
    void write(std::string_view data);
    /// Replaces it with an empty file, to be written bit by bit. A named pipe opens only once it has a reader.
    Fd open(mode_t new_mode);

private:
    Fd replace(std::string_view data, mode_t new_mode);
    Path old_path() const { return path_.native() + ".old"; }

    Path path_;
    bool keeps_old_;
    std::optional<NameLock> lock_;
    Fd held_;  ///< Locked too, for the sake of its hard links.
};

}  // namespace bc635
