#include "daemon/log/log.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <future>

#include "engine/system/background_thread.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

constexpr std::size_t kMostWaitingLines = 512;
constexpr std::chrono::seconds kPatienceAtExit{2};

/// Standard error, and the queue before it.
class ErrorSink final : public spdlog::sinks::base_sink<std::mutex> {
public:
    std::shared_ptr<spdlog::details::thread_pool> queue;
    std::promise<void> flushed;

private:
    void sink_it_(const spdlog::details::log_msg& line) override {
        spdlog::memory_buf_t text;
        if (const std::size_t dropped = queue ? queue->overrun_counter() - said_ : 0; dropped > 0) {
            said_ += dropped;
            const std::string notice = fmt::format("{}dropped {} lines of this log, because standard error was blocked",
                                                   journal_prefix(LogLevel::kWarning), dropped);
            formatter_->format({line.time, {}, "", spdlog::level::warn, notice}, text);
        }
        formatter_->format(line, text);
        write_all(STDERR_FILENO, {text.data(), text.size()});
    }

    void flush_() override { flushed.set_value(); }

    std::size_t said_ = 0;
};

struct LogState {
    std::shared_ptr<ErrorSink> sink = std::make_shared<ErrorSink>();
    std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::logger>("bc635d");
};

/// Never destroyed, since that would wait for a thread that may be blocked for ever.
LogState& log_state() {
    static auto* const only = new LogState;
    return *only;
}

spdlog::logger& logger() {
    return *log_state().logger;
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
    logger().sinks() = {log_state().sink};
    logger().set_pattern(writes_to_journal() ? "%v" : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    set_log_level(least);
}

BackgroundLog::BackgroundLog() {
    LogState& state = log_state();
    start_background_thread(
        "bc635-log", [&] { state.sink->queue = std::make_shared<spdlog::details::thread_pool>(kMostWaitingLines, 1); });
    const auto level = logger().level();
    state.logger = std::make_shared<spdlog::async_logger>("bc635d", state.sink, state.sink->queue,
                                                          spdlog::async_overflow_policy::overrun_oldest);
    logger().set_level(level);
}

BackgroundLog::~BackgroundLog() {
    const std::future<void> flushed = log_state().sink->flushed.get_future();
    logger().flush();
    flushed.wait_for(kPatienceAtExit);
}

void set_log_level(LogLevel least) {
    logger().set_level(to_spdlog(least));
}

void log_line(LogLevel level, std::string_view message) {
    const std::string line = journal_prefix(level) + printable(message);
    logger().log(spdlog::source_loc{}, to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace bc635::daemon
