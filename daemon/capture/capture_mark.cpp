#include "daemon/capture/capture_mark.hpp"

#include <fcntl.h>

#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {
namespace {

/// Capture files are not synced, and by default the kernel keeps what was written for up to 35 s.
constexpr std::int64_t kLostWithPowerNs = kMinute;

const std::string& this_boot() {
    static const std::string id = read_attribute("/proc/sys/kernel/random/boot_id").value_or("unknown");
    return id;
}

}  // namespace

std::optional<CaptureGap> CaptureMark::gap() const {
    const std::string text = read_attribute(path_).value_or("");
    const std::vector<std::string_view> fields = words(text);
    const std::int64_t until_ns = fields.size() == 3 ? to_integer(fields[0]).value_or(0) : 0;
    if (until_ns <= 0) {
        return std::nullopt;
    }
    if (fields[1] == "stopped") {
        return CaptureGap{.start_ns = until_ns, .reason = "stop"};
    }
    return CaptureGap{.start_ns = until_ns - (fields[2] == this_boot() ? 0 : kLostWithPowerNs), .reason = "crash"};
}

void CaptureMark::write(std::int64_t until_ns, bool stopped) {
    std::error_code ignored;
    std::filesystem::create_directory(path_.parent_path(), ignored);
    // One write of one length, in place: a kill cannot tear it, and a full disk has room for it.
    const Fd file = open_file(path_, O_WRONLY | O_CREAT | O_NOFOLLOW, 0640);
    const bool written = file && write_all(file.get(), fmt::format("{:<20} {} {:<36}\n", until_ns,
                                                                   stopped ? "stopped" : "running", this_boot()));
    if (!written && !failing_) {
        log(LogLevel::kWarning, "cannot write {}: {}; the next gap of that capture may be misstated", path_.native(),
            errno_text());
    }
    failing_ = !written;
}

}  // namespace bc635::daemon
