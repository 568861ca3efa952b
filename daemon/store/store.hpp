#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "daemon/measuring/part_source.hpp"
#include "daemon/service/service.hpp"
#include "daemon/store/checkpoint_file.hpp"
#include "daemon/store/live_run.hpp"
#include "daemon/store/recent_past.hpp"
#include "daemon/store/state_folder.hpp"
#include "libbc635/base/size.hpp"

namespace bc635::daemon {

struct StoreOptions {
    std::int64_t checkpoint_ns = kMinute;
    std::int64_t settle_ns = 10 * kSecond;  ///< How long other IRQ sharers must last to start a new run.
    std::uint64_t history_cap = 2 * kGibibyte;
};

/// The request's `last`. Throws Error.
std::int64_t window_of(const Request& request);

/// Keeps one measurement's live result and its checkpoint, and answers the requests about them.
/// The live run belongs to the loop's thread, and the files to the worker's: drain it before this is destroyed.
class Store final : public Service {
public:
    /// It reads the checkpoint, and writes nothing until it is asked to or has been configured.
    Store(const Facilities& facilities, StateFolder& folder, PartSource& measuring, Path checkpoint_path);

    const Result& live() const noexcept { return live_.state().run; }
    const Value& restored_bookmark() const noexcept { return live_.state().bookmark; }

    void reconfigure(const StoreOptions& options);
    /// It also saves a run that cannot continue.
    void checkpoint_soon();
    /// Returns when what has been collected is on disk, and every window is answered. Throws Error if it is not.
    void secure(std::string_view consequence);

    Value histogram() const;
    Value spikes() const;
    void window(const Request& request, const Respond& respond);
    /// Whether the window is one for `window`: the memory holds all of it, or all since a run that began in this
    /// daemon.
    bool remembers(std::int64_t last_ns) const;
    void save(const Request& request, const Respond& respond);
    void reset(const Request& request, const Respond& respond);

    void add_status(Value& status) override;
    void stop() override { secure("the samples since the last checkpoint are lost"); }

private:
    /// One writing of the ended runs and then the checkpoint.
    struct Flush {
        std::deque<EndedRun> ended;
        Checkpoint checkpoint;
        std::int64_t unix_ns = 0;
        std::vector<std::string> kept_as;  ///< The names of the ended runs that reached the disk.
    };

    void add_part(const Result& part);
    Result with_overdue(Result run) const;
    std::int64_t live_duration_ns() const;
    std::string unsettled_warning() const;

    Flush prepare_flush() const;
    void write(Flush& flush);
    void record(const Flush& flush, const std::exception_ptr& error);

    StoreOptions options_{.checkpoint_ns = 0};
    Router& router_;
    Worker& worker_;
    PartSource& measuring_;
    StateFolder& folder_;
    Path checkpoint_path_;
    Restored restored_;  ///< Its checkpoint has moved on to the live run.
    LiveRun live_;
    RecentPast past_;
    std::optional<std::int64_t> first_part_ns_;
    bool began_run_ = false;
    int windows_waiting_ = 0;
    Worker window_worker_;  ///< It joins and encodes the slices, so that no other request and no checkpoint waits.
    Timer checkpoint_timer_;
    bool checkpoint_waiting_ = false;
    bool has_new_parts_ = false;  ///< Since the last checkpoint began.

    Value last_checkpoint_ = Value::Object{{"time", nullptr}, {"count", nullptr}};
    std::optional<std::string> write_error_;
};

}  // namespace bc635::daemon
