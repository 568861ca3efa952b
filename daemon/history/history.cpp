#include "daemon/history/history.hpp"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "analysis/views/spike_text.hpp"
#include "daemon/log/log.hpp"
#include "engine/history/reader.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/size.hpp"

namespace bc635::daemon {
namespace {

/// With the tick that finds it due, a crash costs under 10 s.
constexpr std::int64_t kWriteEveryNs = 7500 * kMillisecond;
/// Neither clients nor incidents can make it write more often.
constexpr std::int64_t kLeastWritePauseNs = 200 * kMillisecond;
/// Whatever causes such a delay may end in a crash, so it is written at once.
constexpr std::int64_t kUrgentLatencyNs = 100 * kMillisecond;
constexpr int kMostWaitingAnswers = 64;

bool has_urgent_latency(const Result& part) {
    return std::ranges::any_of(part.series, [](const Series& series) { return series.max_ns >= kUrgentLatencyNs; });
}

}  // namespace

struct History::Write {
    HistoryBatch batch;
    HistoryWriter::Orders orders;
    HistoryWriter::Outcome outcome;
    std::vector<Action> then;
    std::string damage;
};

History::History(const Facilities& facilities, std::uint64_t cap_bytes, Sources sources)
    : facilities_(facilities),
      sources_(std::move(sources)),
      cap_bytes_(cap_bytes),
      writer_(facilities.folders.state / kHistoryFile),
      second_(facilities.loop),
      pause_(facilities.loop),
      reader_(facilities.loop, true) {
    facilities.router.add("history", Router::Access::kRead, std::bind_front(&History::answer, this),
                          {"from", "to", "last", "columns", "days", "locate"});
}

void History::record(const Incident& incident, Action written) {
    feed_.add(incident);
    write_soon(std::move(written));
}

void History::record(const Gap& gap) {
    feed_.add(gap);
    write_soon();
}

void History::add(const std::string& measurement, const Result& part, const Result& overdue) {
    if (cap_bytes_ > 0) {
        feed_.add(measurement, part, overdue);
        if (has_urgent_latency(part) || has_urgent_latency(overdue)) {
            write_soon();
        }
    }
}

void History::open() {
    stage_ = Stage::kOpen;
    write_soon();
    facilities_.worker.drain();
    tick();
}

void History::close() {
    pause_.cancel();
    facilities_.worker.drain();
    stage_ = Stage::kClosing;
    write();
    facilities_.worker.drain();
    reader_.drain();
}

void History::reconfigure(std::uint64_t cap_bytes) {
    if (cap_bytes == 0 && cap_bytes_ > 0) {
        close();
        stage_ = Stage::kOpen;
    }
    if (std::exchange(cap_bytes_, cap_bytes) != cap_bytes) {
        write_soon();
    }
}

/// Parts that end on the wall clock's seconds make slices that do.
void History::tick() {
    second_.after(kSecond - floor_mod(now_ns(CLOCK_REALTIME), kSecond), [this] {
        if (cap_bytes_ > 0) {
            sources_.collect();
        }
        if (now_ns(CLOCK_MONOTONIC) - written_ns_ >= kWriteEveryNs) {
            write_soon();
        }
        tick();
    });
}

void History::write_soon(Action then) {
    if (then) {
        after_write_.push_back(std::move(then));
    }
    if (stage_ != Stage::kOpen || std::exchange(write_waiting_, true)) {
        return;
    }
    if (const std::int64_t wait_ns = written_ns_ + kLeastWritePauseNs - now_ns(CLOCK_MONOTONIC); wait_ns > 0) {
        pause_.after(wait_ns, [this] { write(); });
    } else {
        write();
    }
}

void History::write() {
    const auto job = std::make_shared<Write>();
    const auto prepare = [this, job] {
        write_waiting_ = false;
        written_ns_ = now_ns(CLOCK_MONOTONIC);
        job->then = std::exchange(after_write_, {});
        job->batch = feed_.take();
        job->orders = {now_ns(CLOCK_REALTIME), cap_bytes_, sources_.first_measurement(), stage_ == Stage::kClosing};
    };
    const auto work = [this, job] {
        if (job->orders.cap_bytes == 0) {
            return;  // What was recorded is dropped.
        }
        sources_.hold_folder();
        try {
            job->outcome = writer_.write(job->batch, job->orders);
        } catch (const DamagedHistory& damage) {
            job->damage = damage.what();
            job->outcome = writer_.write(job->batch, job->orders);
        }
    };
    facilities_.worker.submit({prepare, work, [this, job](const std::exception_ptr& error) { finish(*job, error); }});
}

void History::finish(Write& job, const std::exception_ptr& error) {
    if (!job.damage.empty()) {
        log_line(LogLevel::kError, damage_ = job.damage);
    }
    try {
        if (error) {
            std::rethrow_exception(error);
        }
        if (std::exchange(error_, std::nullopt) && cap_bytes_ > 0) {
            log(LogLevel::kInfo, "the history is being written again");
        }
        bytes_ = job.outcome.bytes;
        has_earlier_life_ = has_earlier_life_ || job.outcome.has_earlier_life;
    } catch (const std::exception& failure) {
        feed_.put_back(std::move(job.batch));
        if (std::exchange(error_, failure.what()) != failure.what()) {
            log_line(LogLevel::kError, failure.what());
        }
    }
    if (const auto until_ns = job.outcome.deleted_until_ns) {
        log(LogLevel::kInfo, "deleted the history before {}, to stay within history_cap, {}", format_time(*until_ns),
            format_size(cap_bytes_));
    }
    if (const auto& crash = job.outcome.crash) {
        log(LogLevel::kWarning, "incident: crash: the last bc635d did not stop cleanly; its history ends at {}",
            format_time(crash->start_ns));
        crash_listener_(*crash);
    }
    for (const Action& action : job.then) {
        action();
    }
}

bool History::reaches_beyond_memory(bool is_over_a_day) const {
    return cap_bytes_ > 0 && !error_ && (has_earlier_life_ || is_over_a_day);
}

void History::serve_spans() {
    for (const char* command : {"histogram", "spikes"}) {
        for (const char* member : {"from", "to"}) {
            facilities_.router.divert(command, member, std::bind_front(&History::answer, this));
        }
    }
}

void History::answer(const Request& request, const Respond& respond) {
    const std::int64_t present_ns = now_ns(CLOCK_REALTIME);
    const HistoryQuery query = query_from_request(request.body, present_ns);
    if (waiting_answers_ >= kMostWaitingAnswers) {
        throw environment_error("{} requests already wait for the history; try again later", kMostWaitingAnswers);
    }
    ++waiting_answers_;
    const auto work = [query, present_ns, command = request.text("cmd"), locate = request.flag("locate"),
                       file = facilities_.folders.state / kHistoryFile] {
        if (locate) {
            return success_line(
                "file", Value::Object{{"path", std::filesystem::absolute(file).native()}, {"id", file_id(file)}});
        }
        const HistorySpan span = read_span(file, query, present_ns);
        return command == "history"  ? success_line("history", to_value(span))
               : command == "spikes" ? success_line("spikes", spike_report(span.result))
                                     : success_line("result", to_value(span.result));
    };
    const auto reply = [this, respond](ReplyLine line) {
        --waiting_answers_;
        respond(std::move(line));
    };
    const auto read = [this, task = reply_task(reply, work)] {
        reader_.submit(task);
        reader_.submit({.work = [] { malloc_trim(0); }});  // A long span takes far more than the daemon otherwise does.
    };
    if (query.to_ns && *query.to_ns < present_ns - kMinute) {
        read();
        return;
    }
    sources_.collect();
    write_soon(read);
}

void History::add_status(Value& status) {
    status.set("history", Value::Object{{"cap_bytes", cap_bytes_}, {"bytes", bytes_}, {"error", error_}});
    add_warning(status, damage_);
    add_warning(status, error_);
}

}  // namespace bc635::daemon
