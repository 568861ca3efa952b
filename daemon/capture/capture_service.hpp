#pragma once

#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "daemon/capture/capture_mark.hpp"
#include "daemon/capture/capture_options.hpp"
#include "daemon/service/service.hpp"
#include "engine/capture/capture.hpp"
#include "libbc635/result/history_span.hpp"

namespace bc635::daemon {

/// Runs the configured captures. Start it after the clock page is published and `histogram` has been added.
class CaptureService final : public Service {
public:
    using OpenFeed = std::function<std::unique_ptr<ClockFeed>(const Path& run_folder)>;
    /// Called on the loop.
    using RecordGap = std::function<void(const Gap&)>;

    /// What an interface that does not exist leads to.
    enum class IfMissing { kFail, kWait };

    CaptureService(const Facilities& facilities, const CaptureOptions& options, IfMissing if_missing,
                   std::int64_t daemon_start_unix_ns, RecordGap record_gap, OpenFeed open_feed = open_page_feed);

    /// Throws what `reconfigure` would, and leaves the captures alone.
    void check(const CaptureOptions& options) const { prepare(options, IfMissing::kFail); }
    /// Starts the captures that are new or changed, stops those that are no longer there, and leaves the rest running.
    /// One that changes misses no packet.
    /// Throws Error, having changed nothing, for a bad interface, filter or folder.
    void reconfigure(const CaptureOptions& options, IfMissing if_missing = IfMissing::kFail);

    void add_status(Value& status) override;
    void stop() override { finish(running_); }

private:
    struct Running {
        CaptureSpec spec;
        std::unique_ptr<CaptureMark> mark;
        std::unique_ptr<Capture> capture;
        std::optional<CaptureTotals> before_reload;  ///< Of the captures of this name that it follows.
    };

    /// All of a change that can fail. Its taps take no packet yet.
    struct Change {
        Path folder;
        bool moved = false;
        Fd folder_lock;  ///< Only if it is new.
        std::vector<std::pair<CaptureSpec, CapturePlan>> starting;
    };

    Change prepare(const CaptureOptions& options, IfMissing if_missing) const;
    CapturePlan plan(const CaptureSpec& spec, const Path& folder, IfMissing if_missing) const;
    void begin(Running& one, const Running* earlier) const;
    static void finish(std::list<Running>& captures, const std::list<Running>& successors = {});
    static CaptureTotals packets_so_far(const Running& one);
    const Capture& find(const std::string& name) const;

    const Folders& folders_;
    EventLoop& loop_;
    RecordGap record_gap_;
    OpenFeed open_feed_;
    std::optional<std::int64_t> starting_since_ns_;  ///< Until the daemon's first captures have begun.
    std::unique_ptr<ClockFeed> feed_;
    Path folder_;
    Fd folder_lock_;
    bool regrouped_ = false;
    std::list<Running> running_;
};

}  // namespace bc635::daemon
