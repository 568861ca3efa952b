#include "daemon/log/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

spdlog::logger& logger() {
    static spdlog::logger only("bc635d");
    return only;
}

spdlog::level::level_enum to_spdlog(LogLevel level) {
    constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    return kLevels.at(static_cast<std::size_t>(level));
}

/// The variable alone proves nothing, since it is inherited by a process whose output goes elsewhere.
bool writes_to_journal() {
    const char* stream = secure_getenv("JOURNAL_STREAM");
    struct stat status {};
    return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
           stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

}  // namespace

std::string journal_prefix(LogLevel level) {
    static const bool journal = writes_to_journal();
    constexpr std::array kPriorities{LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR};
    return journal ? fmt::format("<{}>", kPriorities.at(static_cast<std::size_t>(level))) : "";
}

void log_to_standard_error(LogLevel least) {
    logger().sinks() = {std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    logger().set_pattern(writes_to_journal() ? "%v" : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    set_log_level(least);
}

void set_log_level(LogLevel least) {
    logger().set_level(to_spdlog(least));
}

void log_line(LogLevel level, std::string_view message) {
    const std::string line = journal_prefix(level) + printable(message);
    logger().log(spdlog::source_loc{}, to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace bc635::daemon
