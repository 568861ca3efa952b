#include "driver/transport/sim_transport.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <mutex>
#include <thread>

#include "driver/model/card_model.hpp"
#include "driver/transport/latching_transport.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// The model is single-threaded and the sampler may not wait for a lock. So while the sampler runs it alone touches
/// the model: another thread, a visitor, posts its access and wakes the sampler to make it.
class SimTransport final : public LatchingTransport {
public:
    SimTransport(const model::Options& options, const SimFaults& faults)
        : model_([] { return now_ns(CLOCK_REALTIME); }, options),
          info_{.name = "sim",
                .simulated = true,
                .generation = options.hardware.board == model::Board::kV2 ? Generation::kV2 : Generation::kV1,
                .drift_limit_ppm = kHostSlewPpm + std::abs(options.behaviour.drift_ppm),
                .outlasts_closing = false},
          conditions_(
              Value::Object{{"sim_offset_ns", options.offset_ns}, {"sim_drift_ppm", options.behaviour.drift_ppm}}),
          script_(faults.neighbour, faults.events) {
        if (!faults.neighbour.empty()) {
            conditions_.set("sim_neighbour", faults.neighbour)
                .set("irq", Value::Object{{"shared_with", Value::Array{"sim-neighbour"}}});
        }
        if (!faults.events.empty()) {
            conditions_.set("sim_events", faults.events);
        }
        script_.play(model_, SimEvent::kPowerOn);
        if (!faults.wait_for_sampler) {
            script_start_ns_ = now_ns(CLOCK_MONOTONIC_RAW);
        }
    }

    const TransportInfo& info() const noexcept override { return info_; }
    Value conditions() override { return conditions_; }

    std::uint32_t read(Register which) noexcept override {
        return access({Operation::kRead, static_cast<std::uint32_t>(which)});
    }
    void write(Register which, std::uint32_t value) noexcept override {
        access({Operation::kWrite, static_cast<std::uint32_t>(which), value});
    }
    std::uint8_t read_dpram(std::uint32_t offset) noexcept override {
        return static_cast<std::uint8_t>(access({Operation::kReadDpram, offset}));
    }
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept override {
        access({Operation::kWriteDpram, offset, value});
    }

    void enter_sampler() noexcept override {
        while (!move(kFree, kSampling)) {
            clock().sleep(kHandoverPause);
        }
        sampler_ = std::this_thread::get_id();
        script_start_ns_ = script_start_ns_.value_or(clock().raw_ns());
    }

    void leave_sampler() noexcept override {
        sampler_ = std::thread::id();
        while (!move(kSampling, kFree)) {
            serve_visitor();
        }
    }

private:
    /// NTP may slew the model's reference against the raw clock.
    static constexpr double kHostSlewPpm = 1000;
    static constexpr std::int64_t kHandoverPause = 10 * kMicrosecond;

    enum State : std::uint32_t { kFree, kVisiting, kSampling, kPosted };
    enum class Operation : std::uint8_t { kRead, kWrite, kReadDpram, kWriteDpram };

    struct Access {
        Operation operation = Operation::kRead;
        std::uint32_t offset = 0;
        std::uint32_t value = 0;
    };

    Wake wait(std::uint32_t /*source*/, std::int64_t deadline_raw_ns) noexcept override {
        while (true) {
            serve_visitor();
            const std::optional<std::int64_t> change_raw_ns = play_script();
            const std::int64_t raw_ns = clock().raw_ns();
            const std::int64_t left_ns = deadline_raw_ns - raw_ns;
            if (model_.interrupt_line()) {
                return script_start_ns_ && deadline_raw_ns > 0
                           ? hold_up(raw_ns + script_.hold_up(raw_ns - *script_start_ns_))
                           : Wake::kInterrupt;
            }
            if (left_ns <= 0) {
                return Wake::kDeadline;
            }
            const std::optional<std::int64_t> interrupt_ns = model_.next_interrupt_ns();
            if (!rest(std::min({left_ns, interrupt_ns ? *interrupt_ns - now_ns(CLOCK_REALTIME) : left_ns,
                                change_raw_ns ? *change_raw_ns - raw_ns : left_ns}))) {
                return Wake::kSignal;
            }
        }
    }

    /// It outlasts the deadline, as a handler that holds the CPU would. So it is latency, and no silence of the card.
    Wake hold_up(std::int64_t until_raw_ns) noexcept {
        while (clock().raw_ns() < until_raw_ns) {
            if (!rest(until_raw_ns - clock().raw_ns())) {
                return Wake::kSignal;
            }
            serve_visitor();
        }
        return Wake::kInterrupt;
    }

    /// A visitor ends it early. False after a signal.
    bool rest(std::int64_t length_ns) noexcept {
        // The sleep is monotonic, so that a step of the host's clock cannot stretch it.
        const timespec until = to_timespec(now_ns(CLOCK_MONOTONIC) + length_ns);
        const State resting = state_.load() == kFree ? kFree : kSampling;
        return futex(FUTEX_WAIT_BITSET_PRIVATE, resting, &until) == 0 || errno != EINTR;
    }

    /// Returns when the script next changes the card, on the raw clock.
    std::optional<std::int64_t> play_script() noexcept {
        if (!script_start_ns_) {
            return std::nullopt;
        }
        const std::optional<std::int64_t> next_ns = script_.play(model_, clock().raw_ns() - *script_start_ns_);
        return next_ns ? std::optional(*script_start_ns_ + *next_ns) : std::nullopt;
    }

    std::uint32_t access(const Access& wanted) noexcept {
        if (sampler_.load() == std::this_thread::get_id()) {
            return perform(wanted);
        }
        const std::lock_guard one_visitor(visitors_);
        posted_ = wanted;
        while (!move(kSampling, kPosted)) {
            if (move(kFree, kVisiting)) {
                const std::uint32_t answer = perform(wanted);
                state_ = kFree;
                return answer;
            }
        }
        futex(FUTEX_WAKE_PRIVATE, 1, nullptr);
        while (state_.load() == kPosted) {
            clock().sleep(kHandoverPause);
        }
        return answer_;
    }

    void serve_visitor() noexcept {
        if (state_.load() == kPosted) {
            answer_ = perform(posted_);
            state_ = kSampling;
        }
    }

    std::uint32_t perform(const Access& wanted) noexcept {
        play_script();
        switch (wanted.operation) {
            case Operation::kRead:
                return model_.read_register(wanted.offset);
            case Operation::kReadDpram:
                return model_.read_dpram(wanted.offset);
            case Operation::kWrite:
                model_.write_register(wanted.offset, wanted.value);
                break;
            case Operation::kWriteDpram:
                model_.write_dpram(wanted.offset, static_cast<std::uint8_t>(wanted.value));
                break;
        }
        return 0;
    }

    bool move(State from, State to) noexcept { return state_.compare_exchange_strong(from, to); }

    long futex(int operation, std::uint32_t value, const timespec* until) noexcept {
        return syscall(SYS_futex, &state_, operation, value, until, nullptr, FUTEX_BITSET_MATCH_ANY);
    }

    model::CardModel model_;
    TransportInfo info_;
    Value conditions_;
    SimScript script_;
    std::optional<std::int64_t> script_start_ns_;
    std::atomic<State> state_{kFree};
    std::atomic<std::thread::id> sampler_;
    std::mutex visitors_;
    Access posted_;
    std::uint32_t answer_ = 0;
};

}  // namespace

std::unique_ptr<Transport> open_sim_transport(const model::Options& options, const SimFaults& faults) {
    return std::make_unique<SimTransport>(options, faults);
}

}  // namespace bc635
