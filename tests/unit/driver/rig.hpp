// The driver on the card model, on virtual time: it passes only in bus accesses, sleeps and waits.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "driver/model/card_model.hpp"
#include "driver/sources/card_source.hpp"
#include "driver/transport/latching_transport.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::rig {

/// 2024-10-15 13:45:30 UTC.
inline constexpr std::int64_t kExampleSecond = 1'728'999'930 * kSecond;
inline constexpr std::int64_t kAccessTime = 500;
/// From the line's rise to the end of the wait.
inline constexpr std::int64_t kWakeTime = 7 * kMicrosecond;

/// A card, and a host whose raw clock starts at zero.
struct Machine final : HostClock {
    explicit Machine(const model::Options& options = {}, std::int64_t start_ns = kExampleSecond + 123'456'700)
        : boot_ns(start_ns), card([this] { return boot_ns + elapsed_ns; }, options) {}

    std::int64_t raw_ns() noexcept override { return elapsed_ns; }
    void sleep(std::int64_t duration_ns) noexcept override { elapsed_ns += duration_ns + oversleep_ns; }

    void change(const std::function<void(model::Behaviour&)>& edit) {
        model::Behaviour behaviour = card.behaviour();
        edit(behaviour);
        card.set_behaviour(behaviour);
    }

    void cure_if_due() noexcept {
        if (elapsed_ns >= cure_at_ns) {
            cure_at_ns = kUnbounded;
            card.set_behaviour({});
        }
    }

    /// Passes time until the line is high or the deadline has come, and returns whether it is high.
    bool run_until_interrupt(std::int64_t deadline_ns) noexcept {
        while (!card.interrupt_line()) {
            if (elapsed_ns >= deadline_ns) {
                return false;
            }
            const std::int64_t next_ns = card.next_interrupt_ns().value_or(boot_ns + deadline_ns) - boot_ns;
            elapsed_ns = std::clamp(std::min(next_ns, cure_at_ns), elapsed_ns + 1, deadline_ns);
            cure_if_due();
        }
        return true;
    }

    std::int64_t boot_ns;
    std::int64_t elapsed_ns = 0;
    std::int64_t access_ns = kAccessTime;
    std::int64_t oversleep_ns = 0;
    std::int64_t stall_ns = 0;             ///< Holds up the next wake-up.
    std::int64_t cure_at_ns = kUnbounded;  ///< When the card becomes a good one.
    std::optional<Wake> upset;             ///< Ends the next wait at once.
    Value conditions = Value::Object{};
    std::function<void(Register)> before_write;
    model::CardModel card;
};

class ModelTransport final : public LatchingTransport {
public:
    explicit ModelTransport(Machine& machine, Delivery delivery = Delivery::kInterrupt)
        : machine_(machine),
          info_{"model", true, machine.card.hardware().board == model::Board::kV2 ? Generation::kV2 : Generation::kV1,
                delivery} {}

    const TransportInfo& info() const noexcept override { return info_; }
    HostClock& clock() noexcept override { return machine_; }
    Value conditions() override { return machine_.conditions; }

    std::uint32_t read(Register which) noexcept override {
        return bus().read_register(static_cast<std::uint32_t>(which));
    }
    void write(Register which, std::uint32_t value) noexcept override {
        if (machine_.before_write) {
            machine_.before_write(which);
        }
        bus().write_register(static_cast<std::uint32_t>(which), value);
    }
    std::uint8_t read_dpram(std::uint32_t offset) noexcept override { return bus().read_dpram(offset); }
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept override { bus().write_dpram(offset, value); }

private:
    model::CardModel& bus() noexcept {
        machine_.elapsed_ns += machine_.access_ns;
        machine_.cure_if_due();
        return machine_.card;
    }

    Wake wait(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept override {
        if (const std::optional<Wake> upset = std::exchange(machine_.upset, std::nullopt)) {
            return *upset;
        }
        if (info_.delivery == Delivery::kPolled) {
            while (!pending(source)) {
                if (machine_.elapsed_ns >= deadline_raw_ns) {
                    return Wake::kDeadline;
                }
            }
        } else if (!machine_.run_until_interrupt(deadline_raw_ns)) {
            return Wake::kDeadline;
        }
        machine_.elapsed_ns += kWakeTime + std::exchange(machine_.stall_ns, 0);
        return Wake::kInterrupt;
    }

    Machine& machine_;
    TransportInfo info_;
};

/// A kernel handler with a ring of eight records, whose program wakes 20 us after it, or later if it stalls.
class RingTransport final : public Transport {
public:
    explicit RingTransport(Machine& machine) : machine_(machine), handler_(machine, Delivery::kKernelRecord) {}

    const TransportInfo& info() const noexcept override { return handler_.info(); }
    HostClock& clock() noexcept override { return machine_; }
    std::uint32_t read(Register which) noexcept override { return handler_.read(which); }
    void write(Register which, std::uint32_t value) noexcept override { handler_.write(which, value); }
    std::uint8_t read_dpram(std::uint32_t offset) noexcept override { return handler_.read_dpram(offset); }
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept override {
        handler_.write_dpram(offset, value);
    }
    Latch latch() noexcept override { return handler_.latch(); }
    bool pending(std::uint32_t source) noexcept override { return handler_.pending(source); }
    void discard(std::uint32_t source) noexcept override { handler_.discard(source); }

    Arrival take(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept override {
        const std::int64_t stall_ns = std::exchange(machine_.stall_ns, 0);
        ring_.clear();
        handle(source, deadline_raw_ns);
        if (ring_.empty()) {
            return {};
        }
        const std::int64_t seen_ns = ring_[0].latch.raw_before_ns + 20 * kMicrosecond + stall_ns;
        while (machine_.elapsed_ns < seen_ns) {
            handle(source, seen_ns);
        }
        return {Wake::kInterrupt, ring_, seen_ns};
    }

private:
    void handle(std::uint32_t source, std::int64_t deadline_raw_ns) {
        for (const AlarmRecord& record : handler_.take(source, deadline_raw_ns).records) {
            if (ring_.size() < 8) {
                ring_.push_back({record.latch, std::exchange(overrun_, false)});
            } else {
                overrun_ = true;
            }
        }
    }

    Machine& machine_;
    ModelTransport handler_;
    std::vector<AlarmRecord> ring_;
    bool overrun_ = false;
};

inline MeasureOptions alarm_options(const char* alarm, std::optional<std::int64_t> period_ns = {},
                                    std::optional<std::int64_t> phase_ns = {}) {
    return {.alarm = alarm, .period_ns = period_ns, .phase_ns = phase_ns};
}

/// A source whose stream runs in the test's own thread.
struct Measurement {
    Measurement(std::unique_ptr<Transport> transport, const MeasureOptions& options)
        : source(std::move(transport), options),
          recorder(source.info().stages.size(), source.info().period_ns),
          stream(source.open_stream(0)),
          stages(source.info().stages.size()) {
        stream->start(recorder);
    }
    Measurement(Machine& machine, const MeasureOptions& options)
        : Measurement(std::make_unique<ModelTransport>(machine), options) {}
    ~Measurement() { stream->stop(); }

    /// The first stage's accounts so far, after this many more waits.
    const Series& serve(int waits) {
        for (int wait = 0; wait < waits; ++wait) {
            stream->serve_next(recorder);
        }
        const Recorder::Collected collected = recorder.collect();
        for (std::size_t stage = 0; stage < stages.size(); ++stage) {
            stages[stage].merge(collected.stages[stage]);
        }
        for (const Event& event : collected.events) {
            events.push_back(event.kind);
            last_amount_ns = event.amount_ns;
        }
        return stages[0];
    }

    bool warns_of(const char* words) {
        return std::ranges::any_of(source.warnings(),
                                   [&](const std::string& text) { return text.find(words) != std::string::npos; });
    }

    CardSource source;
    Recorder recorder;
    std::unique_ptr<AlarmStream> stream;
    std::vector<Series> stages;
    std::vector<std::string> events;
    std::optional<std::int64_t> last_amount_ns;
};

/// Every sample is the wake-up time and the one access that latches, to the card's resolution.
inline void expect_true_latency(const Series& series, std::int64_t tolerance_ns = kCardTick) {
    EXPECT_NEAR(series.min_ns.value_or(0), kWakeTime + kAccessTime, tolerance_ns);
    EXPECT_NEAR(series.max_ns.value_or(0), kWakeTime + kAccessTime, tolerance_ns);
}

inline void expect_error(Error::Kind kind, const char* words, const std::function<void()>& action) {
    try {
        action();
        ADD_FAILURE() << "no error about " << words;
    } catch (const Error& error) {
        EXPECT_EQ(error.kind(), kind) << error.what();
        EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
}

}  // namespace bc635::rig
