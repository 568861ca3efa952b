#include "daemon/log/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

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

}  // namespace

void log_to_standard_error(LogLevel least) {
    logger().sinks() = {std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    logger().set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    logger().set_level(to_spdlog(least));
}

void log_line(LogLevel level, std::string_view message) {
    const std::string line = printable(message);
    logger().log(spdlog::source_loc{}, to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace bc635::daemon
