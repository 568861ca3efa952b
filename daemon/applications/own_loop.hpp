#pragma once

#include <memory>
#include <optional>

#include "daemon/applications/loop_tracing.hpp"
#include "daemon/applications/memory_reader.hpp"
#include "daemon/applications/program.hpp"
#include "daemon/measuring/part_source.hpp"
#include "daemon/metrics/metric_totals.hpp"
#include "daemon/store/store.hpp"
#include "engine/system/clock_steps.hpp"

namespace bc635::daemon {

/// The measurement that one program after another continues under one name.
class OwnLoop final : public PartSource {
public:
    /// What all loops share. It outlives them.
    struct Surroundings {
        Facilities facilities;
        StateFolder& state;
        LoopTracing& tracing;
        std::function<Value()> machine_conditions;
    };

    /// It reads its checkpoint. Throws Error.
    OwnLoop(const Surroundings& surroundings, const std::string& name);

    /// No other may be attached.
    void attach(Program program);
    /// Null while none is attached.
    const Program* program() const noexcept { return attached_ ? &attached_->program : nullptr; }
    /// Whether a program is attached, or one that was when the last daemon ended may yet come back.
    bool is_in_use() const noexcept { return attached_ || is_awaited_; }
    /// Whose it is; nobody's if it is not in use and holds no samples.
    std::optional<uid_t> owner() const;
    std::int64_t last_used_ns() const noexcept { return part_end_ns_; }

    /// Empties the ring and explains its spikes, but hands out a part only if the program has left.
    void look();
    void collect() override;
    const Result& overdue() const noexcept override { return overdue_; }
    Value bookmark() const override;

    Store& store() noexcept { return store_; }
    const MetricTotals& totals() const noexcept { return totals_; }
    /// That of the store too.
    Value status();
    void add_status(Value& status) override;

private:
    struct Attached {
        Attached(EventLoop& loop, Program offered, std::int64_t now);

        Program program;
        MemoryReader reader;
        Watch watch;
        ClockSteps clock_steps;
        Result extras;  ///< For the next part.
        Value scheduling = Value::Object{};
        std::pair<int, int> thread;  ///< Its own ID, and ours.
        std::int64_t hung_ns = 0;    ///< As of the last look that found the program alive.
        bool has_left = false;
    };

    void read(bool is_last);
    void hand_out_part();
    void detach();
    void stop_awaiting();
    std::string state() const;

    const Surroundings& surroundings_;
    Store store_;
    MetricTotals totals_;
    std::unique_ptr<Attached> attached_;
    Result overdue_;

    // The bookmark.
    std::int64_t program_number_ = 0;
    MemoryReader::Counts counted_{};
    bool was_closed_ = false;
    bool is_awaited_ = false;

    std::int64_t awaited_until_ns_ = 0;
    std::int64_t part_end_ns_ = 0;
    std::uint64_t cycles_ = 0;  ///< Of all its programs.
};

}  // namespace bc635::daemon
