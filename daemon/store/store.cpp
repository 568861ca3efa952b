#include "daemon/store/store.hpp"

#include <unistd.h>

#include "daemon/log/log.hpp"
#include "daemon/measuring/measuring.hpp"
#include "daemon/store/run_facts.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/client/protocol.hpp"
#include "libbc635/result/spike_writer.hpp"

namespace bc635::daemon {
namespace {

constexpr const char* kCheckpointName = "live.json";

std::string message_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& cause) {
        return cause.what();
    }
}

}  // namespace

Store::Store(const Facilities& facilities, const StoreOptions& options, Measuring& measuring)
    : Store(facilities, options, measuring, restore_checkpoint(facilities.folders.state / kCheckpointName)) {}

Store::Store(const Facilities& facilities, const StoreOptions& options, Measuring& measuring, Restored restored)
    : options_(options),
      worker_(facilities.worker),
      measuring_(measuring),
      checkpoint_path_(facilities.folders.state / kCheckpointName),
      saved_runs_(facilities.folders.state / "runs"),
      live_(std::move(restored.checkpoint), options.settle_ns),
      windows_(facilities, live_, past_, measuring.overdue()),
      checkpoint_timer_(facilities.loop),
      damage_(std::move(restored.damage)) {
    if (!damage_.empty()) {
        log_line(LogLevel::kError, damage_);
    }
    remove_unfinished_files(facilities.folders.state);
    measuring.listen([this](const Result& part) { add_part(part); });
    add_routes(facilities.router);
    schedule_checkpoints();
}

void Store::take_up_run() {
    measuring_.collect();
    checkpoint_now();
}

void Store::reconfigure(const StoreOptions& options) {
    live_.set_settle(options.settle_ns);
    if (std::exchange(options_, options).checkpoint_ns != options.checkpoint_ns) {
        schedule_checkpoints();
    }
}

void Store::add_routes(Router& router) {
    using Access = Router::Access;
    router.add_query("histogram", "result", [this](const Request&) { return live_value(); });
    router.divert("histogram", "last",
                  [this](const Request& request, auto respond) { windows_.answer(request, respond); });
    router.add_query("spikes", "spikes", [this](const Request&) { return spike_report(live()); });
    router.add("save", Access::kChange, [this](const Request& request, auto respond) { save(request, respond); });
    router.add("reset", Access::kChange, [this](const Request&, auto respond) { reset(respond); });
    router.add("list", Access::kRead, [this](const Request&, auto respond) {
        answer_from_disk(
            "runs", [this] { return saved_runs_.list(); }, respond);
    });
    router.add("load", Access::kRead, [this](const Request& request, auto respond) {
        answer_from_disk(
            "result", [this, name = request.text("name")] { return saved_runs_.load(name); }, respond);
    });
}

void Store::add_part(const Result& part) {
    const std::size_t ended_before = live_.ended().size();
    live_.add(part);
    if (live_.ended().size() > ended_before) {
        past_.keep_only(live_duration_ns() - part.duration_ns.value_or(0));
        checkpoint_soon();
    }
    past_.add(part, now_ns(CLOCK_BOOTTIME));
}

/// Whatever is shown or written has the stalls in progress. The live run itself gets them when they end.
Result Store::with_overdue(Result run) const {
    run.merge(measuring_.overdue());
    return run;
}

std::int64_t Store::live_duration_ns() const {
    const auto& unsettled = live_.state().unsettled;
    return live().duration_ns.value_or(0) + (unsettled ? unsettled->duration_ns.value_or(0) : 0);
}

std::string Store::unsettled_warning() const {
    const auto& unsettled = live_.state().unsettled;
    return unsettled ? fmt::format("{}; the samples since are held apart, and start a new run if that lasts {}",
                                   changed_sharers(live(), *unsettled), format_duration(options_.settle_ns))
                     : "";
}

Value Store::live_value() const {
    Value value = to_value(with_overdue(live()));
    if (live_.state().unsettled) {
        add_warning(value, unsettled_warning());
    }
    return value;
}

void Store::add_status(Value& status) {
    const Value facts = summary(with_overdue(live()));
    for (const char* key : {"label", "started", "duration_ns", "count", "missed", "max_ns", "shared_with"}) {
        status.set(key, facts[key]);
    }
    status.set("checkpoint", Value(last_checkpoint_)
                                 .set("interval_ns", options_.checkpoint_ns)
                                 .set("error", write_error_)
                                 .set("unsaved_runs", live_.ended().size()));
    const std::string unwritten =
        write_error_ ? *write_error_ + "; the samples stay in memory until the state folder can be written" : "";
    for (const std::string& warning : {damage_, unwritten, unsettled_warning()}) {
        if (!warning.empty()) {
            add_warning(status, warning);
        }
    }
}

void Store::save(const Request& request, const Respond& respond) {
    const std::string& name = request.text("name");
    check_run_name(name);
    const IfExists if_exists = request.flag("force") ? IfExists::kReplace : IfExists::kFail;
    const auto run = std::make_shared<Result>();
    const auto prepare = [this, run] {
        measuring_.collect();
        *run = with_overdue(live());
    };
    const auto work = [this, run, name, if_exists] {
        saved_runs_.save(name, *run, if_exists);
        log(LogLevel::kInfo, "saved the live result as {}", name);
    };
    worker_.submit({prepare, work, [respond](auto error) { respond(error ? refusal_line(error) : success_line()); }});
}

void Store::reset(const Respond& respond) {
    const auto flush = std::make_shared<Flush>();
    const auto keeps_a_run = std::make_shared<std::optional<bool>>();
    const auto prepare = [this, flush, keeps_a_run] {
        measuring_.collect();
        past_.seal();
        const bool keeps = live_.reset();
        *flush = prepare_flush();
        if (keeps) {
            auto& ended = flush->ended.back().result;
            ended = std::make_shared<const Result>(with_overdue(*ended));
        }
        *keeps_a_run = keeps;
    };
    const auto finish = [this, flush, keeps_a_run, respond](const std::exception_ptr& error) {
        record(*flush, error);
        if (!keeps_a_run->has_value()) {
            respond(refusal_line(error));
        } else if (!keeps_a_run->value()) {
            respond(success_line("saved_as", nullptr));
        } else if (flush->kept_as.size() == flush->ended.size()) {
            respond(success_line("saved_as", flush->kept_as.back()));
        } else {
            const char* outcome = live_.undo_reset() ? "nothing was reset" : "the old run stays in memory";
            respond(refusal_line(refusal::kFailed, fmt::format("{}; {}", message_of(error), outcome)));
        }
        past_.keep_only(live_duration_ns());  // Only now, since a reset that fails is taken back.
    };
    worker_.submit({prepare, [this, flush] { write(*flush); }, finish});
}

void Store::answer_from_disk(std::string_view key, const std::function<Value()>& read, const Respond& respond) {
    const auto reply = std::make_shared<ReplyLine>();
    worker_.submit({.work = [reply, key, read] { *reply = success_line(key, read()); },
                    .finish = [reply, respond](auto error) { respond(error ? refusal_line(error) : *reply); }});
}

void Store::schedule_checkpoints() {
    checkpoint_timer_.every(options_.checkpoint_ns, [this] {
        measuring_.collect();
        checkpoint_soon();
    });
}

void Store::checkpoint_now() {
    checkpoint_soon();
    worker_.drain();
}

void Store::checkpoint_soon() {
    if (std::exchange(checkpoint_waiting_, true)) {
        return;
    }
    const auto flush = std::make_shared<Flush>();
    const auto prepare = [this, flush] {
        checkpoint_waiting_ = false;
        *flush = prepare_flush();
    };
    worker_.submit({prepare, [this, flush] { write(*flush); }, [this, flush](auto error) { record(*flush, error); }});
}

Store::Flush Store::prepare_flush() const {
    return {live_.ended(), {with_overdue(live()), live_.state().unsettled}, now_ns(CLOCK_REALTIME)};
}

/// The old checkpoint may be the only copy on disk of an ended run, so it stays until that run has its own file.
void Store::write(Flush& flush) {
    for (const EndedRun& run : flush.ended) {
        flush.kept_as.push_back(saved_runs_.keep(*run.result));
        log(LogLevel::kInfo, "saved the last run as {}, because {}", flush.kept_as.back(), run.reason);
    }
    try {
        write_checkpoint(checkpoint_path_, flush.checkpoint);
    } catch (const Error&) {
        if (!flush.ended.empty()) {
            unlink(checkpoint_path_.c_str());  // A restart would take up a run that has been saved and closed.
        }
        throw;
    }
}

void Store::record(const Flush& flush, const std::exception_ptr& error) {
    for (std::size_t i = 0; i < flush.kept_as.size(); ++i) {
        live_.forget_oldest_ended();
    }
    if (error) {
        const std::string message = message_of(error);
        if (std::exchange(write_error_, message) != message) {
            log_line(LogLevel::kError, message);
        }
        return;
    }
    if (std::exchange(write_error_, std::nullopt)) {
        log(LogLevel::kInfo, "checkpoints are being written again");
    }
    last_checkpoint_ =
        Value::Object{{"time", format_precise_time(flush.unix_ns)}, {"count", totals(flush.checkpoint.run)["count"]}};
    log(LogLevel::kDebug, "wrote a checkpoint of {} samples", last_checkpoint_["count"].as_integer());
}

void Store::stop() {
    windows_.drain();
    checkpoint_now();
    if (write_error_) {
        throw environment_error("{}; the samples since the last checkpoint are lost", *write_error_);
    }
}

}  // namespace bc635::daemon
