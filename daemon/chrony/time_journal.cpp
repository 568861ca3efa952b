#include "daemon/chrony/time_journal.hpp"

#include <utility>

namespace bc635::daemon {

TimeJournal::TimeJournal(const Facilities& facilities, ClockService& clock, ChronyService& chrony, History& history)
    : clock_(clock), chrony_(chrony), history_(history), looking_(facilities.loop) {
    looking_.every(kSecond, [this] { look(); });
}

void TimeJournal::look() {
    Value status = Value::Object{};
    clock_.add_status(status);
    chrony_.add_status(status);
    const Value& clock = std::as_const(status)["clock"];
    const Value& chrony = std::as_const(status)["chrony"];
    if (clock.is_null() || clock["source"] == Value("host")) {
        return;
    }
    Value figures = Value::Object{{"source", clock["source"]},
                                  {"status", clock["status"]},
                                  {"step_count", clock["step_count"]},
                                  {"offset_matches", clock["offset_matches"]},
                                  {"chrony", chrony["last_outcome"]}};
    if (std::exchange(state_, figures) == figures && now_ns(CLOCK_MONOTONIC) < due_ns_) {
        return;
    }
    due_ns_ = now_ns(CLOCK_MONOTONIC) + kMinute;
    figures.set("host_offset_ns", clock["host_offset_ns"]).set("error_ns", clock["error_ns"]);
    if (chrony.is_object()) {
        figures.set("sent", chrony["sent"]).set("failed", chrony["failed"]).set("withheld", chrony["withheld"]);
    }
    history_.record(TimeReading{now_ns(CLOCK_REALTIME), std::move(figures)});
}

}  // namespace bc635::daemon
