#include "engine/trace/marker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "engine/system/tracefs_root.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

TraceMarker::TraceMarker() {
    const Fd root = open_tracefs();
    file_ = Fd(openat(root.get(), "trace_marker", O_WRONLY | O_CLOEXEC));
    if (!file_) {
        throw environment_error("cannot write {}/trace_marker: {}. Run as root", kTracefsMountPoint, errno_text());
    }
}

/// `ago_ns` places the spike on whichever clock the trace has.
void TraceMarker::mark(const Spike& spike, std::int64_t end_ns) const {
    const std::string line = fmt::format(
        "bc635 spike: cpu={} stage={} latency_ns={} unix_ns={} monotonic_ns={} ago_ns={}\n", spike.cpu.value_or(-1),
        spike.stage, spike.latency_ns, spike.unix_ns, end_ns, now_ns(CLOCK_MONOTONIC) - end_ns);
    if (write(file_.get(), line.data(), line.size()) < 0) {
        throw environment_error(
            "the top-level trace takes no marks. Start your trace first, or write 1 to {}/tracing_on",
            kTracefsMountPoint);
    }
}

}  // namespace bc635
