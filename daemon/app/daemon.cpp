#include "daemon/app/daemon.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>

#include "daemon/app/reloader.hpp"
#include "daemon/capture/capture_service.hpp"
#include "daemon/chrony/chrony_service.hpp"
#include "daemon/chrony/time_journal.hpp"
#include "daemon/clock/clock_service.hpp"
#include "daemon/control/server.hpp"
#include "daemon/incidents/incidents.hpp"
#include "daemon/metrics/metric_totals.hpp"
#include "daemon/metrics/metrics_service.hpp"
#include "daemon/timers/timer_service.hpp"
#include "engine/system/signals.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {

void prepare_process() {
    // A closed log pipe or a limit on file size is an error to report, not a reason to die.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // Each further arena reserves 64 MiB, which counts against the limit on locked memory.
    mallopt(M_ARENA_MAX, 1);
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

template <typename Kind, typename... Arguments>
Kind& Daemon::start(Arguments&... arguments) {
    auto service = std::make_unique<Kind>(Facilities{loop_, router_, worker_, options_.folders}, arguments...);
    Kind& started = *service;
    services_.push_back(std::move(service));
    return started;
}

Daemon::Daemon(Options options)
    : options_(std::move(options)),
      started_ns_(now_ns(CLOCK_BOOTTIME)),
      run_lock_(lock_folder(options_.folders.run, "run", 0755)),
      state_(options_.folders.state),
      signals_(divert_signals(signal_set({SIGTERM, SIGINT, SIGHUP}))),
      signal_watch_(loop_, signals_.get()),
      worker_(loop_),
      router_(geteuid()) {
    signal_watch_.when_readable([this] { take_signal(); });
    router_.add_query("status", "status", [this](const Request& request) { return status(request); });

    const History::Sources history_sources{[this] { state_.hold(); }, [this] { measurements_->collect(); },
                                           [this] { return options_.measurements.front().name; }};
    auto& history = start<History>(options_.store.history_cap, history_sources);
    history_ = &history;
    auto& measurements = start<Measurements>(state_, history, options_);
    measurements_ = &measurements;
    auto& incidents = start<Incidents>(history, options_.incidents);
    measurements.listen(std::bind_front(&Incidents::judge, &incidents));
    const auto metrics_page = [this] {
        measurements_->collect();
        return metrics_text(measurements_->totals(), status({}), now_ns(CLOCK_MONOTONIC));
    };
    auto& metrics = start<MetricsService>(options_.metrics, metrics_page);
    auto& clock = start<ClockService>(options_.clock);
    measurements.feed_clock({[&](AlarmSource& source) { clock.follow(source); }, [&] { clock.let_go(); }});
    auto& chrony = start<ChronyService>(clock, options_.clock);
    start<TimeJournal>(clock, chrony, history);
    // At boot, an interface may be made or named later, and a refusal would end the service for good.
    const auto if_missing = has_service_manager() ? CaptureService::IfMissing::kWait : CaptureService::IfMissing::kFail;
    const std::int64_t started_unix_ns = now_ns(CLOCK_REALTIME) - (now_ns(CLOCK_BOOTTIME) - started_ns_);
    const auto record_gap = [&history](const Gap& gap) { history.record(gap); };
    auto& capture = start<CaptureService>(options_.capture, if_missing, started_unix_ns, record_gap);
    auto& timers = start<TimerService>(options_.timer_priority, options_.measure.strict);

    std::vector<Reloader::Step> reload_steps{
        [&](const Options& next) { capture.check(next.capture); },
        [&](const Options& next) { timers.reconfigure(next.timer_priority, next.measure.strict); },
        [&](const Options& next) { metrics.reconfigure(next.metrics); },
        [&](const Options& next) { measurements.reconfigure(next); },
        // After all else that can fail: stopping a capture cannot be undone.
        [&](const Options& next) { capture.reconfigure(next.capture); },
        [&](const Options& next) { history.reconfigure(next.store.history_cap); },
        [&](const Options& next) { incidents.reconfigure(next.incidents); },
        [&](const Options& next) { clock.reconfigure(next.clock); },
        [&](const Options& next) { chrony.reconfigure(next.clock); },
        [&](const Options& next) { set_log_level(next.log_level); },
    };
    reloader_ = &start<Reloader>(options_, measurements, notifier_.emplace(loop_, measurements), reload_steps);
    start<Server>();
    // Last, so that a start that fails, perhaps every few seconds, leaves the stored runs alone.
    measurements.take_up_runs();
    history.open();
}

void Daemon::run() {
    log(LogLevel::kInfo, "bc635d {} answers on {}", BC635_VERSION, (options_.folders.run / kSocketName).native());
    std::vector<Action> steps{[this] { notifier_->ready(); }, [this] { loop_.run(); },
                              [this] { notifier_->stopping(); }};
    for (const auto& service : services_) {
        steps.emplace_back([&] { service->stop(); });
    }
    steps.emplace_back([this] { history_->close(); });
    carry_out_all(steps);
    log(LogLevel::kInfo, "stopped");
}

void Daemon::take_signal() {
    for (signalfd_siginfo taken{}; read(signals_.get(), &taken, sizeof taken) == sizeof taken;) {
        if (taken.ssi_signo == SIGHUP) {
            log(LogLevel::kInfo, "reloading on SIGHUP");
            reloader_->reload();
        } else {
            log(LogLevel::kInfo, "stopping on SIG{}", sigabbrev_np(static_cast<int>(taken.ssi_signo)));
            loop_.stop();
        }
    }
    signal_watch_.when_readable([this] { take_signal(); });
}

Value Daemon::status(const Request& request) {
    Value status = Value::Object{
        {"protocol", kProtocolVersion},
        {"version", BC635_VERSION},
        {"pid", getpid()},
        {"uptime_ns", now_ns(CLOCK_BOOTTIME) - started_ns_},
        {"config", options_.config.empty() ? Value() : Value(options_.config.native())},
        {"warnings", Value::Array{}},
    };
    measurements_->add_chosen_status(status, request);
    for (const auto& service : services_) {
        service->add_status(status);
    }
    return status;
}

}  // namespace bc635::daemon
