#include "daemon/source/source_keeper.hpp"

#include <fcntl.h>

#include <set>
#include <utility>

#include "daemon/log/log.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

constexpr int kMostWaiting = 64;
constexpr std::int64_t kUpkeepInterval = 500 * kMillisecond;
/// Each request starts a process.
constexpr std::int64_t kLoanRequestInterval = 16 * kSecond;

}  // namespace

SourceKeeper::SourceKeeper(const Facilities& facilities, Measuring& measuring)
    : loop_(facilities.loop),
      measuring_(measuring),
      loan_request_(facilities.folders.run / "loan.wanted"),
      upkeep_(loop_),
      polling_(loop_) {
    measuring.use_source({.take_up = [this](AlarmSource& source) { take_up(source); }, .let_go = [this] { stop(); }});
}

/// The first upkeep waits for the loop, so that whoever follows the clock has said so by then.
void SourceKeeper::take_up(AlarmSource& source) {
    source_ = &source;
    upkeep_.after(0, [this] { keep_up(); });
}

void SourceKeeper::keep_up() {
    upkeep_.after(kUpkeepInterval, [this] { keep_up(); });
    run(source_->upkeep(), [](const std::exception_ptr&, const Value&) {});
    if (const std::int64_t now = now_ns(CLOCK_MONOTONIC); now >= next_loan_request_ns_ && source_->wants_loan()) {
        next_loan_request_ns_ = now + kLoanRequestInterval;
        open_file(loan_request_, O_WRONLY | O_CREAT, 0600);
    }
}

void SourceKeeper::answer(const SourceRequest& kind, const Request& request, const Respond& respond) {
    std::optional<Errand> errand = source_ != nullptr ? source_->answer(request.body) : std::nullopt;
    if (!errand) {
        throw environment_error("that measurement holds no {}; see 'bc635ctl status'", kind.reply_key);
    }
    if (errand->work && waiting_ >= kMostWaiting) {
        throw environment_error("{} requests already wait for the {}'s firmware; try again later", kMostWaiting,
                                kind.reply_key);
    }
    run(std::move(*errand), [this, &kind, respond](const std::exception_ptr& error, const Value& outcome) {
        for (const Value& change : outcome["changes"].items()) {
            log(LogLevel::kInfo, "{} setting {}", kind.reply_key, to_json(change));
        }
        if (source_ != nullptr && source_->poll()) {
            polling_.every(kMillisecond, [this] { source_->poll() ? void() : polling_.cancel(); });
        }
        respond(error ? refusal_line(error) : success_line(kind.reply_key, outcome));
    });
}

void SourceKeeper::run(Errand errand, Done done) {
    if (!errand.work) {
        done(nullptr, errand.finish(Value()));
        return;
    }
    if (!worker_) {
        worker_.emplace(loop_);
    }
    ++waiting_;
    const auto outcome = std::make_shared<Value>();
    worker_->submit({.prepare =
                         [this] {
                             if (source_ == nullptr) {
                                 throw environment_error("bc635d is stopping, or opening the source anew");
                             }
                         },
                     .work = [outcome, work = std::move(errand.work)] { *outcome = work(); },
                     .finish =
                         [this, outcome, finish = std::move(errand.finish),
                          done = std::move(done)](const std::exception_ptr& error) {
                             --waiting_;
                             done(error, error ? Value() : finish(*outcome));
                         }});
}

void SourceKeeper::add_status(Value& status) {
    if (const Value& faults = status["card"]["faults"]; faults.is_integer()) {
        status.set("card", Value(status["card"]).set("faults", earlier_faults_ + faults.as_integer()));
    } else if (!measuring_.options().card_settings.empty()) {
        add_warning(status, "the card settings were not applied, since no card is in use");
    }
    add_warning(status, source_ != nullptr ? source_->advice() : std::nullopt);
}

void SourceKeeper::stop() {
    upkeep_.cancel();
    polling_.cancel();
    if (AlarmSource* source = std::exchange(source_, nullptr)) {
        earlier_faults_ += integer_or_zero(source->status()["card"]["faults"]);
    }
    if (worker_) {
        worker_->drain();
    }
}

void add_source_requests(Router& router, const std::function<SourceKeeper&(const Request&)>& choose) {
    std::set<std::string> added;
    for (const SourceType* type : source_types()) {
        for (const SourceRequest& kind : type->traits.requests) {
            if (added.insert(kind.command).second) {
                router.add(
                    kind.command, kind.changes ? Router::Access::kChange : Router::Access::kRead,
                    [&kind, choose](const Request& request, const Respond& respond) {
                        choose(request).answer(kind, request, respond);
                    },
                    kind.members);
            }
        }
    }
}

}  // namespace bc635::daemon
