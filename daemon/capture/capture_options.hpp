#pragma once

#include <string>
#include <vector>

#include "engine/capture/options.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// One capture of the daemon's.
struct CaptureSpec {
    std::string name;  ///< Starts its files' names.
    TapOptions tap;
    std::uint64_t rotate_bytes = 0;
    std::int64_t rotate_age_ns = kHour;
    std::uint64_t disk_cap_bytes = kGibibyte;

    bool operator==(const CaptureSpec&) const = default;
};

struct CaptureOptions {
    std::vector<CaptureSpec> captures;
    Path folder;  ///< If empty, `captures` in the state folder.

    bool operator==(const CaptureOptions&) const = default;
};

/// Reads "eth0,filter=udp port 319,snaplen=128". Throws Error.
CaptureSpec parse_capture(std::string_view text);

std::vector<Setting> capture_settings(CaptureOptions& options);
TableSetting capture_tables(CaptureOptions& options);

}  // namespace bc635::daemon
