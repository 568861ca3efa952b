#pragma once

#include <optional>

#include "engine/capture/packet.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// A small file that says up to when a capture's packets are accounted for, so that its next run can state the gap.
class CaptureMark {
public:
    explicit CaptureMark(Path path) : path_(std::move(path)) {}

    /// The gap that the last run left open, if there was such a run.
    std::optional<CaptureGap> gap() const;
    /// A failure is logged, and leaves the earlier mark, which makes the gap longer.
    void write(std::int64_t until_ns, bool stopped);

private:
    Path path_;
    bool failing_ = false;
};

}  // namespace bc635::daemon
