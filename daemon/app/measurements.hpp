#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/applications/own_loops.hpp"
#include "daemon/config/options.hpp"
#include "daemon/history/history.hpp"
#include "daemon/measuring/measuring.hpp"
#include "daemon/measuring/placement.hpp"
#include "daemon/metrics/metric_totals.hpp"
#include "daemon/service/service.hpp"
#include "daemon/source/source_keeper.hpp"
#include "daemon/store/state_folder.hpp"
#include "daemon/store/store.hpp"

namespace bc635::daemon {

/// The configured measurements, and after them the applications' loops. It starts and stops the first, takes each
/// request to the one that it names, and keeps the process's other threads off their CPUs.
class Measurements final : public Service {
public:
    /// Throws Error if none can start, or one that is strict. The others wait for a reload.
    Measurements(const Facilities& facilities, StateFolder& state, History& history, const Options& options);

    using Listener = std::function<void(PartSource&, const Result& part)>;
    /// It gets every later part of every measurement.
    void listen(Listener listener) { listener_ = std::move(listener); }
    /// The user gets the source of the measurement that gives the time, whenever that one runs.
    void feed_clock(Measuring::SourceUser user);
    /// Call it before the first client is served. It saves the runs that cannot continue, and finds a disk that is
    /// full.
    void take_up_runs();
    /// Restarts only those that changed or have failed. Throws Error if a change cannot start; the old settings then
    /// run again, where they can.
    void reconfigure(const Options& options);
    /// Takes a part of each now. This also happens about once a second, and before queries.
    void collect();

    bool any_running() const;
    /// Whether any runs, and has no sampler that hangs.
    bool any_lively() const;
    std::string headline() const;
    /// In the order of the status.
    std::vector<const MetricTotals*> totals() const;

    /// The members at the top of the status, which are those of the measurement that the request names.
    void add_chosen_status(Value& status, const Request& request);
    void add_status(Value& status) override;
    void stop() override;

private:
    /// What each measurement has of its own.
    struct Parts {
        Parts(const Facilities& facilities, StateFolder& state, const std::string& name);
        Value status();

        Measuring measuring;
        Store store;
        MetricTotals totals;
        SourceKeeper keeper;
    };
    struct Entry : Placement {
        std::shared_ptr<Parts> parts;
        bool may_fail = true;
    };
    using List = std::vector<Entry>;

    void add_routes();
    /// Null unless the request names an application's loop.
    OwnLoop* chosen_loop(const Request& request) const;
    Store& store_for(const Request& request) const;
    const Entry& chosen(const Request& request) const;
    Parts& running(const Request& request) const;

    void connect(PartSource& source);
    List plan(const Options& options);
    void pause_changed(const List& from, const List& to);
    void start_all(const List& list) const;
    void resume();
    void connect_clock(Parts* parts);
    void move_other_threads() const;
    void watch_state_folder();

    Facilities facilities_;
    StateFolder& state_;
    History& history_;
    CpuSets cpu_sets_ = read_cpu_sets();  ///< As the process was started, before any thread was moved.
    Listener listener_ = [](PartSource&, const Result&) {};
    List list_;
    OwnLoops loops_;
    std::string clock_name_;
    Measuring::SourceUser clock_user_;
    Parts* feeding_clock_ = nullptr;
    Timer collection_;
    bool watching_state_ = false;
    int known_remakes_ = 0;
};

}  // namespace bc635::daemon
