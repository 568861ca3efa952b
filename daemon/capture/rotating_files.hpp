#pragma once

#include "daemon/capture/capture_options.hpp"
#include "engine/capture/destination.hpp"

namespace bc635::daemon {

/// Moves the daemon's own folder of captures, and the captures in both folders, from its group to bc635-capture.
void regroup_captures(const Path& own_folder, const Path& chosen_folder);

/// Files named NAME-00000001-20260131T090000Z.pcapng. The number gives their order, whatever the clock has done.
/// Before each is made, the oldest of that pattern are deleted until it can fill up under the cap.
class RotatingFiles final : public CaptureDestination {
public:
    RotatingFiles(Path folder, CaptureSpec spec) : folder_(std::move(folder)), spec_(std::move(spec)) {}

    Limits limits() const override { return {spec_.rotate_bytes, spec_.rotate_age_ns}; }
    bool has_next() const noexcept override { return true; }
    CaptureDeletions deleted() const noexcept override { return deleted_; }
    CaptureFile open_next(std::int64_t unix_ns) override;

private:
    Path folder_;
    CaptureSpec spec_;
    CaptureDeletions deleted_;
    std::int64_t last_number_ = 0;
};

}  // namespace bc635::daemon
