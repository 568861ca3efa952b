#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "daemon/service/service.hpp"
#include "daemon/store/checkpoint_file.hpp"
#include "daemon/store/live_run.hpp"
#include "daemon/store/saved_runs.hpp"
#include "daemon/store/store_options.hpp"
#include "daemon/store/window_requests.hpp"

namespace bc635::daemon {

class Measuring;

/// Keeps the live result, its checkpoint and the saved runs, and answers the requests about them.
/// The live run belongs to the loop's thread, and the files to the worker's.
class Store final : public Service {
public:
    Store(const Facilities& facilities, const StoreOptions& options, Measuring& measuring);

    const Result& live() const noexcept { return live_.state().run; }

    /// Call it before the first client is served. It saves a run that cannot continue, and finds a disk that is full.
    void take_up_run();
    void reconfigure(const StoreOptions& options);
    /// Returns when what has been collected is on disk, or has failed to get there.
    void checkpoint_now();

    void add_status(Value& status) override;
    void stop() override;

private:
    /// One writing of the ended runs and then the checkpoint.
    struct Flush {
        std::deque<EndedRun> ended;
        Checkpoint checkpoint;
        std::int64_t unix_ns = 0;
        std::vector<std::string> kept_as;  ///< The names of the ended runs that reached the disk.
    };

    Store(const Facilities& facilities, const StoreOptions& options, Measuring& measuring, Restored restored);

    void add_routes(Router& router);
    void add_part(const Result& part);
    Result with_overdue(Result run) const;
    std::int64_t live_duration_ns() const;
    std::string unsettled_warning() const;
    Value live_value() const;

    void save(const Request& request, const Respond& respond);
    void reset(const Respond& respond);
    void answer_from_disk(std::string_view key, const std::function<Value()>& read, const Respond& respond);

    void schedule_checkpoints();
    void checkpoint_soon();
    Flush prepare_flush() const;
    void write(Flush& flush);
    void record(const Flush& flush, const std::exception_ptr& error);

    StoreOptions options_;
    Worker& worker_;
    Measuring& measuring_;
    Path checkpoint_path_;
    SavedRuns saved_runs_;
    LiveRun live_;
    RecentPast past_;
    WindowRequests windows_;
    Timer checkpoint_timer_;
    bool checkpoint_waiting_ = false;

    std::string damage_;
    Value last_checkpoint_ = Value::Object{{"time", nullptr}, {"count", nullptr}};
    std::optional<std::string> write_error_;
};

}  // namespace bc635::daemon
