#include "daemon/app/daemon.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "daemon/app/reloader.hpp"
#include "daemon/capture/capture_service.hpp"
#include "daemon/chrony/chrony_service.hpp"
#include "daemon/clock/clock_service.hpp"
#include "daemon/control/server.hpp"
#include "daemon/measuring/measuring.hpp"
#include "daemon/metrics/metrics_service.hpp"
#include "daemon/service/folder_lock.hpp"
#include "daemon/source/source_keeper.hpp"
#include "daemon/store/store.hpp"
#include "daemon/timers/timer_service.hpp"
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
      state_lock_(lock_folder(options_.folders.state, "state", 0750)),
      signals_(loop_, {SIGTERM, SIGINT, SIGHUP}, [this](int number) { on_signal(number); }),
      worker_(loop_),
      router_(geteuid()) {
    router_.add_query("status", "status", [this](const Request&) { return status(); });

    auto& measuring = start<Measuring>(options_.measure);
    measuring_ = &measuring;
    const auto whole_status = [this] { return status(); };
    auto& metrics = start<MetricsService>(options_.metrics, measuring, whole_status);
    store_ = &start<Store>(options_.store, measuring);
    auto& keeper = start<SourceKeeper>(measuring);
    add_source_requests(router_, [&](const Request&) -> SourceKeeper& { return keeper; });
    auto& clock = start<ClockService>(measuring, options_.clock);
    auto& chrony = start<ChronyService>(clock, options_.clock);
    // At boot, an interface may be made or named later, and a refusal would end the service for good.
    const auto if_missing = has_service_manager() ? CaptureService::IfMissing::kWait : CaptureService::IfMissing::kFail;
    auto& capture = start<CaptureService>(options_.capture, if_missing);
    auto& timers = start<TimerService>(options_.timer_priority, options_.measure.strict);

    std::vector<Reloader::Step> reload_steps{
        [&](const Options& next) { capture.check(next.capture); },
        [&](const Options& next) { timers.reconfigure(next.timer_priority, next.measure.strict); },
        [&](const Options& next) { metrics.reconfigure(next.metrics); },
        [&](const Options& next) { measuring.reconfigure(next.measure); },
        // After all else that can fail: stopping a capture cannot be undone.
        [&](const Options& next) { capture.reconfigure(next.capture); },
        [&](const Options& next) { store_->reconfigure(next.store); },
        [&](const Options& next) { clock.reconfigure(next.clock); },
        [&](const Options& next) { chrony.reconfigure(next.clock); },
        [&](const Options& next) { set_log_level(next.log_level); },
    };
    reloader_ = &start<Reloader>(options_, measuring, notifier_.emplace(loop_, measuring), reload_steps);
    start<Server>();
    // Last, so that a start that fails, perhaps every few seconds, leaves the stored run alone.
    store_->take_up_run();
}

void Daemon::run() {
    log(LogLevel::kInfo, "bc635d {} answers on {}", BC635_VERSION, (options_.folders.run / kSocketName).native());
    // One failure must not cost the last checkpoint, nor keep another service from putting back what it changed.
    std::exception_ptr first_failure;
    const auto carry_out = [&](const Action& step) {
        try {
            step();
        } catch (const std::exception&) {
            first_failure = first_failure ? first_failure : std::current_exception();
        }
    };
    carry_out([this] {
        notifier_->ready();
        loop_.run();
    });
    notifier_->stopping();
    if (measuring_->stalled()) {
        // Stopping waits for the sampler, and this process may be killed before that ends.
        carry_out([this] { store_->checkpoint_now(); });
    }
    for (const auto& service : services_) {
        carry_out([&] { service->stop(); });
    }
    carry_out([this] { worker_.drain(); });
    if (first_failure) {
        std::rethrow_exception(first_failure);
    }
    log(LogLevel::kInfo, "stopped");
}

void Daemon::on_signal(int number) {
    if (number == SIGHUP) {
        log(LogLevel::kInfo, "reloading on SIGHUP");
        reloader_->reload();
        return;
    }
    log(LogLevel::kInfo, "stopping on SIG{}", sigabbrev_np(number));
    loop_.stop();
}

Value Daemon::status() {
    Value status = Value::Object{
        {"protocol", kProtocolVersion},
        {"version", BC635_VERSION},
        {"pid", getpid()},
        {"uptime_ns", now_ns(CLOCK_BOOTTIME) - started_ns_},
        {"config", options_.config.empty() ? Value() : Value(options_.config.native())},
        {"warnings", Value::Array{}},
    };
    for (const auto& service : services_) {
        service->add_status(status);
    }
    return status;
}

}  // namespace bc635::daemon
