#pragma once

#include <memory>
#include <utility>

#include "libbc635/measure/recorder.hpp"
#include "libbc635/measure/source.hpp"
#include "libbc635/system/realtime_thread.hpp"

namespace bc635 {

/// One CPU's alarms, their accounts, and the thread that serves them.
class Sampler {
public:
    Sampler(AlarmSource& source, int cpu, int priority, std::uint64_t alarm_limit);

    Recorder& recorder() noexcept { return recorder_; }
    RealtimeThread& thread() noexcept { return thread_; }

private:
    void serve(const std::atomic<bool>& stopping) noexcept;

    Recorder recorder_;
    std::unique_ptr<AlarmStream> stream_;
    RealtimeThread thread_;
};

}  // namespace bc635
