#include "daemon/measuring/measuring.hpp"

#include <algorithm>

#include "daemon/log/log.hpp"
#include "driver/sources/open_source.hpp"
#include "libbc635/system/cpus.hpp"

namespace bc635::daemon {

Measuring::Measuring(const Facilities& facilities, const MeasureOptions& options)
    : router_(facilities.router), session_(open_source(options), options), collection_(facilities.loop) {
    const SourceInfo& info = source().info();
    log(LogLevel::kInfo, "measuring on {}{}, every {}, on CPU {}", info.name, info.simulated ? " (simulated)" : "",
        format_duration(info.period_ns), format_cpu_list(cpus()));
    // Just over a second, since the session reads the conditions afresh only when a whole one has passed.
    collection_.every(kSecond + 20 * kMillisecond, [this] { collect(); });
    router_.before_queries([this] { collect(); });
}

void Measuring::collect() {
    const Result part = session_.collect();
    for (const std::string& warning : part.warnings) {
        if (std::ranges::find(warnings_, warning) == warnings_.end()) {
            log_line(LogLevel::kWarning, warning);
        }
    }
    warnings_ = part.warnings;
    for (const Listener& listener : listeners_) {
        listener(part);
    }
    router_.forget_replies();
}

void Measuring::add_status(Value& status) {
    const SourceInfo& info = source().info();
    status.set("source", info.name)
        .set("simulated", info.simulated)
        .set("state", "measuring")
        .set("period_ns", info.period_ns)
        .set("cpus", Value::Array(cpus().begin(), cpus().end()))
        .set("denied", session_.denied())
        .update(source().status());
    for (const std::string& warning : warnings_) {
        add_warning(status, warning);
    }
}

void Measuring::stop() {
    session_.stop();
    collect();
}

}  // namespace bc635::daemon
