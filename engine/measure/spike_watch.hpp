#pragma once

#include <bc635/spikes.hpp>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/measure/late_samples.hpp"
#include "engine/measure/options.hpp"
#include "engine/system/allowance.hpp"
#include "engine/trace/explainer.hpp"
#include "engine/trace/explaining_time.hpp"
#include "engine/trace/marker.hpp"

namespace bc635 {

class Guard;
class Stacks;

/// Logs the samplers' late samples and explains them, on an ordinary thread of its own. The trace is read only after
/// a spike; until then the kernel just overwrites it.
class SpikeWatch {
public:
    struct Watched {
        int cpu = 0;
        int thread = 0;
        LateSamples* samples = nullptr;  ///< It must outlive the watch.
        Guard* guard = nullptr;          ///< Likewise.
    };

    /// `irq` is the card's, if alarms come by one. Of the options, it takes `stop_at_ns` and `trace_mark`.
    SpikeWatch(std::vector<Watched> samplers, std::vector<std::string> stages, std::optional<int> irq,
               const MeasureOptions& options);
    ~SpikeWatch();

    /// Why there is no trace, as a warning. Spikes are then logged without causes.
    const std::optional<std::string>& denial() const noexcept { return denial_; }
    bool takes_stacks() const noexcept { return takes_stacks_; }
    /// What the stacks and the marks lack so far. Spikes have their causes even so, and --strict does not mind.
    std::vector<std::string> warnings();
    enum class Waiting {
        kBriefly,   ///< What is not explained yet comes with a later call.
        kToEndRun,  ///< For those up to this call, and no later ones. After some seconds, it is as above.
        kForAll,
    };
    /// The spikes since the last call.
    SpikeLog collect(Waiting waiting);

    /// When a sample was first above `stop_at_ns`, on CLOCK_MONOTONIC; kUnbounded until then.
    std::int64_t tripped_ns() const noexcept { return tripwire_ ? tripwire_->tripped_ns() : kUnbounded; }
    /// The trace up to then, for trace-cmd. Throws Error.
    std::string trace_file();

private:
    void run(const std::vector<int>& measured_cpus);
    void start_tracing(const std::vector<int>& cpus, const MeasureOptions& options);
    void follow_interrupt();
    Holdup holdup_of(const Watched& sampler, const LateSample& sample) const;
    void note_usual_samples();
    void mark(const Spike& spike, std::int64_t end_ns);
    void take_late_samples();
    void catch_up();
    void publish(const SpikeLog& found, std::uint64_t asked);
    std::vector<std::string> present_warnings() const;
    std::vector<Spike> explain(const Watched& sampler, const std::vector<LateSample>& samples);

    std::vector<Watched> samplers_;
    std::vector<std::string> stages_;
    std::optional<int> irq_;
    std::optional<std::string> denial_;
    std::optional<int> other_cpu_;  ///< Traced only because it served the interrupt at the start.
    bool takes_stacks_ = false;

    std::mutex work_mutex_;  ///< For all down to the next.
    std::optional<Explainer> explainer_;
    std::optional<TraceMarker> marker_;
    std::string why_unmarked_;
    std::optional<Tripwire> tripwire_;
    std::unique_ptr<Stacks> stacks_;
    std::size_t usual_samples_ = 0;
    ExplainingTime explaining_{ExplainingTime::Thread::kOwn};

    std::mutex mutex_;
    std::vector<LateSamples::Taken> taken_;  ///< For the next round.
    bool ends_run_ = false;                  ///< Then that round takes no more.
    SpikeLog log_;
    std::vector<std::string> warnings_;
    Allowance waiting_{4, 3 * kSecond};
    std::uint64_t asked_ = 0;  ///< Calls of `collect`, as is the next.
    std::uint64_t answered_ = 0;
    bool stopping_ = false;
    std::condition_variable changed_;
    std::thread thread_;
};

}  // namespace bc635
