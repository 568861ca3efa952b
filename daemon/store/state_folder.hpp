#pragma once

#include <fcntl.h>

#include <optional>
#include <string>
#include <vector>

#include "daemon/service/service.hpp"
#include "daemon/store/saved_runs.hpp"

namespace bc635::daemon {

/// The folder that the measurements' stores share. It keeps other daemons out, and answers `list` and `load`.
/// The calls that write are for the thread of the daemon's worker, and throw Error.
class StateFolder {
public:
    /// Throws Error if another daemon has the folder.
    explicit StateFolder(Path folder);

    /// Reading has a thread of its own: checkpoints must not queue behind it, since the loop may wait for those.
    void serve(const Facilities& facilities);

    Path checkpoint_path(const std::string& measurement) const;
    Path loop_checkpoint_path(const std::string& loop) const;
    /// The applications' loops that have one.
    std::vector<std::string> loop_names() const;
    SavedRuns& runs() noexcept { return runs_; }

    /// Call it before each write. It makes the folder and takes its lock again, if somebody has removed them.
    void hold();
    /// How often that has happened.
    int remakes() const noexcept { return remakes_; }
    /// Turns every other configured measurement's checkpoint into a saved run.
    void close_runs_except(const std::vector<std::string>& measurements);
    /// The same for one checkpoint, a loop's too.
    void close_run(const Path& path, const std::string& measurement, std::string_view reason);

private:
    Path folder_;
    Fd lock_;
    Fd opened_ = open_file(folder_, O_PATH);
    int remakes_ = 0;
    SavedRuns runs_;
    SavedRuns runs_to_read_;
    std::optional<Worker> reader_;
};

}  // namespace bc635::daemon
