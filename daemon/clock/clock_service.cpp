#include "daemon/clock/clock_service.hpp"

#include <bc635/error.hpp>

#include <algorithm>
#include <cmath>
#include <memory>

#include "daemon/log/log.hpp"

namespace bc635::daemon {
namespace {

constexpr std::int64_t kPublishInterval = 100 * kMillisecond;

}  // namespace

ClockService::ClockService(const Facilities& facilities, Measuring& measuring, const ClockOptions& options)
    : worker_(facilities.worker),
      run_folder_(facilities.folders.run),
      portable_(options.portable_clock),
      ticking_(facilities.loop) {
    measuring.use_source(
        {.take_up = [this](AlarmSource& source) { follow(source); }, .let_go = [this] { worker_.drain(); }});
    ticking_.every(kPublishInterval, [this] { tick(); });
}

/// The same clock keeps its estimate and its page. Another one gets a new page, and so its readers count a step.
void ClockService::follow(AlarmSource& source) {
    card_source_ = dynamic_cast<CardSource*>(&source);
    const Value slot = card_source_ != nullptr ? card_source_->card().transport().conditions()["slot"] : Value();
    if (Value clock = Value::Array{source.info().name, slot}; clock != followed_) {
        followed_ = std::move(clock);
        card_.reset();
        host_.reset();
        if (card_source_ != nullptr) {
            card_.emplace(card_source_->card().transport().info());
        } else {
            host_.emplace();
        }
        scale_is_sure_ = true;
        page_.emplace(run_folder_);
    }
    next_facts_raw_ns_ = 0;
    update_model();
    publish();
}

void ClockService::reconfigure(const ClockOptions& options) {
    portable_ = options.portable_clock;
    if (portable_) {
        counter_ = CounterKind::kPortable;
    }
}

void ClockService::update_model() {
    if (card_) {
        card_->add(card_source_->health().reading.latest());
        scale_is_sure_ = card_source_->card().time_scale_doubts().empty();
        model_ = card_->model(scale_is_sure_, now_ns(CLOCK_REALTIME));
    } else {
        model_ = host_->update();
    }
}

/// Measuring goes on without a page.
void ClockService::publish() {
    // The kernel drops the CPU's counter if it finds it unsteady.
    if (const std::int64_t raw_ns = now_ns(CLOCK_MONOTONIC_RAW); !portable_ && raw_ns >= next_counter_check_raw_ns_) {
        counter_ = trusted_counter();
        next_counter_check_raw_ns_ = raw_ns + kSecond;
    }
    try {
        page_->publish(model_, counter_);
        page_error_.reset();
    } catch (const Error& error) {
        if (!page_error_) {
            log(LogLevel::kWarning, "{}", error.what());
        }
        page_error_ = error.what();
    }
}

void ClockService::tick() {
    const ClockModel before = model_;
    update_model();
    publish();
    if (model_.status != before.status) {
        log(LogLevel::kInfo, "the clock's status is now '{}'", bc635_status_name(model_.status));
    }
    if (model_.step_count != before.step_count) {
        log(LogLevel::kInfo, "the clock has jumped, to {}", format_precise_time(model_.unix_ns));
    }
    // A change of mode or a reset shows first in the lock or the time.
    const bool changed = model_.status != before.status || model_.step_count != before.step_count;
    if (changed) {
        next_facts_raw_ns_ = std::min(next_facts_raw_ns_, model_.raw_ns + 5 * kSecond);
    }
    if (card_ && model_.raw_ns >= next_facts_raw_ns_) {
        next_facts_raw_ns_ = model_.raw_ns + kReferenceFactsLife;
        ask_firmware();
    }
}

void ClockService::ask_firmware() {
    const auto facts = std::make_shared<ReferenceFacts>();
    // If the card does not answer, the facts stay empty, and no claim about UTC is made.
    worker_.submit({.work = [this, facts] { *facts = ReferenceFacts::read(card_source_->card()); },
                    .finish = [this, facts](const std::exception_ptr&) { card_->learn(*facts); }});
}

void ClockService::add_status(Value& status) {
    const Value clock = time_to_value(page_error_ ? model_.at(now_ns(CLOCK_MONOTONIC_RAW)) : page_->now());
    status.set("clock", Value::Object{{"source", clock["source"]},
                                      {"status", clock["status"]},
                                      {"error_ns", clock["error_ns"]},
                                      {"utc_error_ns", clock["utc_error_ns"]},
                                      {"step_count", clock["step_count"]},
                                      {"leap", clock["leap"]},
                                      {"gain_ppm", std::round(model_.gain * 1e9) / 1e3},
                                      {"surprises", card_ ? card_->surprises() : host_->surprises()},
                                      {"counter", counter_ == CounterKind::kCpu ? "cpu" : "portable"}});
    if (page_error_) {
        add_warning(status, *page_error_);
    }
}

void ClockService::stop() {
    ticking_.cancel();
    page_.reset();
}

}  // namespace bc635::daemon
