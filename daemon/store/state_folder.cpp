#include "daemon/store/state_folder.hpp"

#include "daemon/log/log.hpp"
#include "daemon/service/names.hpp"
#include "daemon/store/checkpoint_file.hpp"
#include "daemon/store/run_facts.hpp"

namespace bc635::daemon {
namespace {

constexpr mode_t kStateFolderMode = 0750;
/// Of the named measurements' checkpoints.
constexpr const char* kLiveFolder = "live";
constexpr const char* kLoopFolder = "loops";

std::vector<std::string> checkpoint_names(const Path& folder, std::size_t longest) {
    std::vector<std::string> names;
    for (const Path file : list_folder(folder)) {
        if (file.extension() == ".json" && is_plain_name(file.stem().native(), longest)) {
            names.push_back(file.stem());
        }
    }
    return names;
}

}  // namespace

StateFolder::StateFolder(Path folder)
    : folder_(std::move(folder)),
      lock_(lock_folder(folder_, "state", kStateFolderMode)),
      runs_(folder_ / "runs"),
      runs_to_read_(runs_) {
    for (const char* inner : {".", "runs", kLiveFolder, kLoopFolder}) {
        remove_unfinished_files(folder_ / inner);
    }
}

void StateFolder::serve(const Facilities& facilities) {
    reader_.emplace(facilities.loop);
    const auto list = [this](const Request&, const Respond& respond) {
        reader_->submit(reply_task(respond, [this] { return success_line("runs", runs_to_read_.list()); }));
    };
    const auto load = [this](const Request& request, const Respond& respond) {
        const auto read = [this, name = request.text("name")] {
            return success_line("result", runs_to_read_.load(name));
        };
        reader_->submit(reply_task(respond, read));
    };
    facilities.router.add("list", Router::Access::kRead, list);
    facilities.router.add("load", Router::Access::kRead, load, {"name"});
}

Path StateFolder::checkpoint_path(const std::string& measurement) const {
    return measurement.empty() ? folder_ / "live.json" : folder_ / kLiveFolder / (measurement + ".json");
}

Path StateFolder::loop_checkpoint_path(const std::string& loop) const {
    return folder_ / kLoopFolder / (loop + ".json");
}

std::vector<std::string> StateFolder::loop_names() const {
    return checkpoint_names(folder_ / kLoopFolder, kLongestRunName);
}

void StateFolder::hold() {
    if (leads_to(folder_ / "state.lock", lock_.get())) {
        return;
    }
    Fd lock = lock_folder(folder_, "state", kStateFolderMode);
    if (!leads_to(folder_, opened_.get())) {
        close_runs_except({});  // Another daemon may have used the new folder meanwhile.
        opened_ = open_file(folder_, O_PATH);
    }
    lock_ = std::move(lock);
    ++remakes_;
    log(LogLevel::kWarning, "the state folder {} or its lock was removed, and is made again", quote(folder_.native()));
}

void StateFolder::close_runs_except(const std::vector<std::string>& measurements) {
    std::vector<std::string> found = checkpoint_names(folder_ / kLiveFolder, kLongestName);
    found.emplace(found.begin());
    for (const std::string& name : found) {
        if (std::ranges::count(measurements, name) == 0) {
            close_run(checkpoint_path(name), name, "no measurement continues it");
        }
    }
}

void StateFolder::close_run(const Path& path, const std::string& measurement, std::string_view reason) {
    if (const auto checkpoint = restore_checkpoint(path).checkpoint) {
        for (const Result& run : {checkpoint->run, checkpoint->unsettled.value_or(Result{})}) {
            if (has_alarms(run)) {
                log(LogLevel::kInfo, "saved the run in {} as {}, because {}", quote(path.native()),
                    runs_.keep(run, measurement), reason);
            }
        }
        remove_checkpoint(path);
    }
}

}  // namespace bc635::daemon
