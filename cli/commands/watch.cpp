#include <memory>

#include "analysis/views/live_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/live_flags.hpp"
#include "cli/common/live_screen.hpp"
#include "cli/common/result_output.hpp"
#include "cli/common/stop_request.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

struct WatchArguments {
    std::int64_t interval_ns = kSecond;
    std::int64_t updates = kUnbounded;
    std::optional<std::int64_t> last_ns;
    ResultStyle style;
};

/// Only the first answer is required: after it, a daemon that goes away is waited for.
class WatchedDaemon {
public:
    WatchedDaemon(const Context& context, std::optional<std::int64_t> last_ns)
        : client_(context.folders.run, kPatience), last_ns_(last_ns) {
        client_.select(context.measurement);
        ask();
    }

    const LiveView& view() const noexcept { return view_; }

    void update() {
        try {
            ask();
        } catch (const Error& error) {
            view_.fault = error.what();
        }
    }

private:
    /// Short, since keys and signals wait while a stopped daemon is asked.
    static constexpr std::chrono::seconds kPatience{3};

    void ask() {
        Value status = client_.status();
        Result result = live_or_recent(client_, last_ns_);
        view_ = {std::move(status), std::move(result), ""};
    }

    Client client_;
    std::optional<std::int64_t> last_ns_;
    LiveView view_;
};

std::string watch_line(const Context& context, const LiveView& view) {
    const std::int64_t now = now_ns(CLOCK_REALTIME);
    if (!context.json) {
        return fmt::format("{} {}\n", format_time(now), format_live_line(view));
    }
    const bool answers = view.fault.empty();
    return to_json(Value::Object{{"time", format_precise_time(now)},
                                 {"error", answers ? Value() : Value(view.fault)},
                                 {"status", answers ? view.status : Value()},
                                 {"result", answers ? to_value(view.result) : Value()}}) +
           '\n';
}

void watch_in_lines(const Context& context, WatchedDaemon& daemon, const WatchArguments& arguments) {
    StopRequest stop;
    for (const Value& warning : daemon.view().status["warnings"].items()) {
        warn(warning.as_string());
    }
    print(watch_line(context, daemon.view()));
    for (std::int64_t shown = 1; shown < arguments.updates && !stop.wait(arguments.interval_ns); ++shown) {
        daemon.update();
        print(watch_line(context, daemon.view()));
    }
}

void watch_on_screen(WatchedDaemon& daemon, const WatchArguments& arguments) {
    LiveScreen terminal;
    std::int64_t next_ns = now_ns(CLOCK_MONOTONIC) + arguments.interval_ns;
    for (std::int64_t shown = 1; shown < arguments.updates;) {
        LiveScreen::draw(format_live_screen(daemon.view(), text_layout(arguments.style)));
        const LiveScreen::Wake wake = terminal.wait_until(next_ns);
        if (wake == LiveScreen::Wake::kQuit) {
            return;
        }
        if (wake == LiveScreen::Wake::kTime) {
            daemon.update();
            next_ns = now_ns(CLOCK_MONOTONIC) + arguments.interval_ns;
            ++shown;
        }
    }
}

int run_watch(const Context& context, const WatchArguments& arguments) {
    WatchedDaemon daemon(context, arguments.last_ns);
    if (context.json || !LiveScreen::available()) {
        watch_in_lines(context, daemon, arguments);
    } else {
        watch_on_screen(daemon, arguments);
        print(watch_line(context, daemon.view()));  // The screen is gone, so the last figures stay behind.
    }
    return kExitDone;
}

}  // namespace

Command watch_command(const Context& context) {
    const auto arguments = std::make_shared<WatchArguments>();
    return {
        .name = "watch",
        .help = "Follow the daemon's live result; off a terminal, print a line for each update",
        .examples = {"bc635ctl watch --last 1m"},
        .settings = {{"interval", "DURATION", "Time between updates; 1s by default",
                      [arguments](std::string_view text) {
                          arguments->interval_ns = parse_duration(text, 50 * kMillisecond, kHour);
                      }},
                     {"count", "N", "End after this many updates",
                      [arguments](std::string_view text) {
                          arguments->updates = parse_integer(text, 1, 1'000'000'000);
                      }},
                     window_setting(arguments->last_ns),
                     buckets_setting(arguments->style)},
        .run = [&context, arguments] { return run_watch(context, *arguments); },
    };
}

}  // namespace bc635::cli
