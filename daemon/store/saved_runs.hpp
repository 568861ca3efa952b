#pragma once

#include <bc635/result.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// Throws Error unless the name is one that a run may have. No such name leads out of the folder.
void check_run_name(std::string_view name);

/// The folder of saved runs, NAME.json each. For one thread at a time. Every call may wait for the disk, or throw
/// Error.
class SavedRuns {
public:
    explicit SavedRuns(Path folder) : folder_(std::move(folder)) {}

    void save(const std::string& name, const Result& run, IfExists if_exists);
    /// Saves it under a new name, made from its start and its measurement's name, and returns that.
    std::string keep(const Result& run, const std::string& measurement = {});

    Value load(const std::string& name) const;
    /// The name and the summary of each, oldest first. One that cannot be read has an `error` instead.
    Value list();

private:
    /// Inode, size and time of change: a file with the same stamp need not be read again.
    using Stamp = std::array<std::int64_t, 3>;
    struct Listed {
        Stamp stamp{};
        Value entry;
    };

    Path path_of(const std::string& name) const;
    bool write(const std::string& name, std::string_view text, IfExists if_exists);
    Value describe(const std::string& name) const;

    Path folder_;
    std::map<std::string, Listed> listed_;
};

}  // namespace bc635::daemon
