#pragma once

#include "engine/trace/events.hpp"

namespace bc635 {

/// Follows one CPU whose timer interrupt has no tracepoint. A timer that expires in a hard interrupt, but in no
/// handler that was seen, shows that one: it is taken to last as long as the timer's function.
class UntracedTimer {
public:
    /// Passes the record on to `take`, with the entry before it or the exit after it that the kernel left out.
    void see(const TraceRecord& record, const auto& take) {
        using Type = TraceEvent::Type;
        const Type type = record.event.type;
        const auto implied = [&](Type edge) {
            TraceEvent event{record.event.time_ns, edge, record.event.pid, -1, kLocalTimerName};
            event.may_stay = record.event.may_stay;
            return TraceRecord{event, TraceLevel::kIrq};
        };
        if (type == Type::kTimerExpiry && record.level == TraceLevel::kIrq && state_ == State::kOutside) {
            take(implied(Type::kIrqEntry));
            state_ = State::kInTimer;
        }
        take(record);
        if (type == Type::kCallbackEnd && state_ == State::kInTimer) {
            take(implied(Type::kIrqExit));
            state_ = State::kOutside;
        } else if (type == Type::kIrqEntry) {
            state_ = State::kInHandler;
        } else if (type == Type::kIrqExit || type == Type::kSwitch || type == Type::kResume) {
            state_ = State::kOutside;
        }
    }

private:
    enum class State { kOutside, kInHandler, kInTimer };

    State state_ = State::kOutside;
};

}  // namespace bc635
