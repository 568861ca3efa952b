#include "daemon/store/store.hpp"

#include "analysis/views/spike_text.hpp"
#include "daemon/service/names.hpp"
#include "daemon/store/run_facts.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {
namespace {

constexpr int kMostWaitingWindows = 512;

std::string message_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& cause) {
        return cause.what();
    }
}

}  // namespace

std::int64_t window_of(const Request& request) {
    try {
        return parse_duration(request.text("last"), kShortestWindowNs, kLongestWindowNs);
    } catch (const Error& error) {
        throw bad_input(R"({}; "last" is a duration such as "5m")", error.what());
    }
}

Store::Store(const Facilities& facilities, StateFolder& folder, PartSource& measuring, Path checkpoint_path)
    : router_(facilities.router),
      worker_(facilities.worker),
      measuring_(measuring),
      folder_(folder),
      checkpoint_path_(std::move(checkpoint_path)),
      restored_(restore_checkpoint(checkpoint_path_)),
      live_(std::move(restored_.checkpoint), options_.settle_ns),
      window_worker_(facilities.loop, true),
      checkpoint_timer_(facilities.loop) {
    measuring.listen([this](const Result& part) { add_part(part); });
}

void Store::reconfigure(const StoreOptions& options) {
    live_.set_settle(options.settle_ns);
    if (std::exchange(options_, options).checkpoint_ns != options.checkpoint_ns) {
        checkpoint_timer_.every(options.checkpoint_ns, [this] {
            measuring_.collect();
            if (has_new_parts_ || write_error_) {
                checkpoint_soon();
            }
        });
    }
}

void Store::add_part(const Result& part) {
    const std::size_t ended_before = live_.ended().size();
    live_.add(part);
    has_new_parts_ = true;
    if (live_.ended().size() > ended_before) {
        past_.keep_only(live_duration_ns() - part.duration_ns.value_or(0));
        began_run_ = first_part_ns_.has_value();
        checkpoint_soon();
    }
    first_part_ns_ = first_part_ns_.value_or(now_ns(CLOCK_BOOTTIME));
    past_.add(part, now_ns(CLOCK_BOOTTIME));
}

bool Store::remembers(std::int64_t last_ns) const {
    return last_ns <= kDay && (began_run_ || first_part_ns_ <= now_ns(CLOCK_BOOTTIME) - last_ns);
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
    return unsettled
               ? fmt::format("{}; the samples since are kept out of the live run, and start a new run if that lasts {}",
                             changed_sharers(live(), *unsettled), format_duration(options_.settle_ns))
               : "";
}

Value Store::spikes() const {
    return spike_report(live());
}

Value Store::histogram() const {
    Value value = to_value(with_overdue(live()));
    add_warning(value, unsettled_warning());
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
    add_warning(status, restored_.warning);
    add_warning(status, write_error_
                            ? *write_error_ + "; the samples stay in memory until the state folder can be written"
                            : "");
    add_warning(status, unsettled_warning());
}

void Store::window(const Request& request, const Respond& respond) {
    struct Job {
        Result empty;
        Result overdue;
        PastSlices slices;
    };
    const std::int64_t last_ns = window_of(request);
    if (windows_waiting_ >= kMostWaitingWindows) {
        throw environment_error("{} requests already wait for a window; try again later", kMostWaitingWindows);
    }
    ++windows_waiting_;
    const auto job = std::make_shared<Job>();
    const auto prepare = [this, job, last_ns] {
        router_.refresh_if_stale();
        job->empty = emptied(live());
        job->overdue = measuring_.overdue();
        job->slices = past_.window(last_ns, now_ns(CLOCK_BOOTTIME));
    };
    const auto work = [job, last_ns] {
        Result window = join_window(std::move(job->empty), job->slices, last_ns);
        window.merge(job->overdue);
        return success_line("result", to_value(window));
    };
    const auto reply = [this, respond](ReplyLine line) {
        --windows_waiting_;
        respond(std::move(line));
    };
    window_worker_.submit(reply_task(reply, work, prepare));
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
        folder_.hold();
        folder_.runs().save(name, *run, if_exists);
        measuring_.note(LogLevel::kInfo, "saved the live result as " + name);
        return success_line();
    };
    worker_.submit(reply_task(respond, work, prepare));
}

void Store::reset(const Request& /*request*/, const Respond& respond) {
    const auto flush = std::make_shared<Flush>();
    const auto keeps_a_run = std::make_shared<std::optional<bool>>();
    const auto prepare = [this, flush, keeps_a_run] {
        measuring_.collect_to_end_run();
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
        began_run_ = true;
        past_.keep_only(live_duration_ns());  // Only now, since a reset that fails is taken back.
    };
    worker_.submit({prepare, [this, flush] { write(*flush); }, finish});
}

void Store::checkpoint_soon() {
    // A measurement that has never started has no run.
    if (live().series.empty() || std::exchange(checkpoint_waiting_, true)) {
        return;
    }
    const auto flush = std::make_shared<Flush>();
    const auto prepare = [this, flush] {
        checkpoint_waiting_ = has_new_parts_ = false;
        *flush = prepare_flush();
    };
    worker_.submit(
        {prepare, [this, flush] { write(*flush); }, [this, flush](const auto& error) { record(*flush, error); }});
}

Store::Flush Store::prepare_flush() const {
    const Value bookmark = measuring_.bookmark();
    // A loop outlives the daemon, and gives the next one its stall in full.
    return {live_.ended(),
            {bookmark.is_null() ? with_overdue(live()) : live(), live_.state().unsettled, bookmark},
            now_ns(CLOCK_REALTIME)};
}

/// The old checkpoint may be the only copy on disk of an ended run, so it stays until that run has its own file.
void Store::write(Flush& flush) {
    folder_.hold();
    for (const EndedRun& run : flush.ended) {
        flush.kept_as.push_back(folder_.runs().keep(*run.result, measuring_.name()));
        log(LogLevel::kInfo, "saved the last run as {}, because {}", flush.kept_as.back(), run.reason);
    }
    try {
        write_checkpoint(checkpoint_path_, flush.checkpoint);
    } catch (const Error&) {
        if (!flush.ended.empty()) {
            remove_checkpoint(checkpoint_path_);  // A restart would take up a run that has been saved and closed.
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
            measuring_.note(LogLevel::kError, message);
        }
        return;
    }
    if (std::exchange(write_error_, std::nullopt)) {
        measuring_.note(LogLevel::kInfo, "checkpoints are being written again");
    }
    last_checkpoint_ =
        Value::Object{{"time", format_precise_time(flush.unix_ns)}, {"count", totals(flush.checkpoint.run)["count"]}};
    log(LogLevel::kDebug, "wrote a checkpoint of {} samples", last_checkpoint_["count"].as_integer());
}

void Store::secure(std::string_view consequence) {
    window_worker_.drain();
    checkpoint_soon();
    worker_.drain();
    if (write_error_) {
        throw environment_error("{}; {}", about(measuring_.name(), *write_error_), consequence);
    }
}

}  // namespace bc635::daemon
