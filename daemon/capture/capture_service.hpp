#pragma once

#include <list>
#include <memory>
#include <optional>

#include "daemon/capture/capture_options.hpp"
#include "daemon/service/service.hpp"
#include "libbc635/capture/capture.hpp"

namespace bc635::daemon {

/// Runs the configured captures. Start it after the clock page is published and `histogram` has been added.
class CaptureService final : public Service {
public:
    using OpenFeed = std::function<std::unique_ptr<ClockFeed>(const Path& run_folder)>;

    CaptureService(const Facilities& facilities, const CaptureOptions& options, OpenFeed open_feed = open_page_feed);

    /// Starts the captures that are new or changed, stops those that are no longer there, and leaves the rest running.
    /// Throws Error, having changed nothing, for a bad interface, filter or folder.
    void reconfigure(const CaptureOptions& options);

    void add_status(Value& status) override;
    void stop() override;

private:
    struct Running {
        CaptureSpec spec;
        std::unique_ptr<Capture> capture;
        std::optional<CaptureTotals> before_reload;  ///< Of the captures of this name that it follows.
    };

    static CapturePlan plan(const CaptureSpec& spec, const Path& folder);
    static void finish(std::list<Running>& captures);
    static CaptureTotals packets_so_far(const Running& one);
    const Capture& find(const std::string& name) const;

    const Folders& folders_;
    OpenFeed open_feed_;
    std::unique_ptr<ClockFeed> feed_;
    Path folder_;
    Fd folder_lock_;
    std::list<Running> running_;
};

}  // namespace bc635::daemon
