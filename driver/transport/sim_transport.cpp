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
    explicit SimTransport(const model::Options& options)
        : model_([] { return now_ns(CLOCK_REALTIME); }, options),
          info_{.name = "sim",
                .simulated = true,
                .generation = options.hardware.board == model::Board::kV2 ? Generation::kV2 : Generation::kV1,
                .drift_limit_ppm = kHostSlewPpm + std::abs(options.behaviour.drift_ppm)},
          conditions_(
              Value::Object{{"sim_offset_ns", options.offset_ns}, {"sim_drift_ppm", options.behaviour.drift_ppm}}) {}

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
            const std::int64_t left_ns = deadline_raw_ns - clock().raw_ns();
            if (model_.interrupt_line()) {
                return Wake::kInterrupt;
            }
            if (left_ns <= 0) {
                return Wake::kDeadline;
            }
            const std::optional<std::int64_t> interrupt_ns = model_.next_interrupt_ns();
            const std::int64_t real_ns = now_ns(CLOCK_REALTIME);
            // The sleep is monotonic, so that a step of the host's clock cannot stretch it.
            const timespec until = to_timespec(now_ns(CLOCK_MONOTONIC) +
                                               std::min(left_ns, interrupt_ns ? *interrupt_ns - real_ns : left_ns));
            const State resting = state_.load() == kFree ? kFree : kSampling;
            if (futex(FUTEX_WAIT_BITSET_PRIVATE, resting, &until) != 0 && errno == EINTR) {
                return Wake::kSignal;
            }
        }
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
    std::atomic<State> state_{kFree};
    std::atomic<std::thread::id> sampler_;
    std::mutex visitors_;
    Access posted_;
    std::uint32_t answer_ = 0;
};

}  // namespace

std::unique_ptr<Transport> open_sim_transport(const model::Options& options) {
    return std::make_unique<SimTransport>(options);
}

}  // namespace bc635
