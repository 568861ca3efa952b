#include <bc635/error.hpp>

#include <atomic>
#include <utility>

#include "driver/sources/held_card.hpp"
#include "driver/transport/waiting.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/conditions.hpp"

namespace bc635 {
namespace {

/// Stands in while there is no card.
class NoCard final : public Transport {
public:
    const TransportInfo& info() const noexcept override { return info_; }
    std::uint32_t read(Register /*which*/) noexcept override { return kAllOnes; }
    void write(Register /*which*/, std::uint32_t /*value*/) noexcept override {}
    std::uint8_t read_dpram(std::uint32_t /*offset*/) noexcept override { return 0xFF; }
    void write_dpram(std::uint32_t /*offset*/, std::uint8_t /*value*/) noexcept override {}
    Latch latch() noexcept override { return {{kAllOnes, kAllOnes}, clock().raw_ns(), clock().raw_ns()}; }
    Arrival take(std::uint32_t /*source*/, std::int64_t deadline_raw_ns) noexcept override {
        return {wait_until(deadline_raw_ns)};
    }
    bool pending(std::uint32_t /*source*/) noexcept override { return false; }
    void discard(std::uint32_t /*source*/) noexcept override {}

private:
    TransportInfo info_;
};

/// Keeps the current transport from being destroyed. The count rises before the pointer is read, and the owner clears
/// the pointer before it reads the count, so an owner that sees no users knows that no more can come.
class Use {
public:
    Use(const std::atomic<Transport*>& current, std::atomic<int>& users) noexcept : users_(users) {
        ++users_;
        transport_ = current.load();
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { --users_; }

    Transport* get() const noexcept { return transport_; }
    Transport* operator->() const noexcept { return transport_; }

private:
    std::atomic<int>& users_;
    Transport* transport_;
};

class ResumingTransport final : public Transport {
public:
    ResumingTransport(std::unique_ptr<HeldCard> first, HoldAgain hold_again)
        : hold_again_(std::move(hold_again)), info_(first->transport().info()) {
        adopt(std::move(first));
    }

    const TransportInfo& info() const noexcept override { return info_; }

    /// A card that is away keeps the place that it had.
    Value conditions() override {
        if (!loss_) {
            conditions_ = held_->conditions();
            add_counters(conditions_, earlier_conditions_);
        }
        return conditions_;
    }

    std::vector<std::string> warnings() override {
        return loss_ ? std::vector{"the card was lost: " + *loss_} : held_->warnings();
    }

    void measure_on(int cpu, int priority) override {
        sampler_place_ = {cpu, priority};
        if (!loss_) {
            held_->measure_on(cpu, priority);
        }
    }

    void maintain() override {
        if (!loss_) {
            loss_ = held_->loss();
        }
        if (!loss_) {
            held_->maintain();
        } else if (held_) {
            let_go();
        } else {
            try_again();
        }
    }

    std::optional<std::string> loss() override {
        return loss_ && !refusal_.empty() ? *loss_ + "; now " + refusal_ : loss_;
    }

    std::uint32_t read(Register which) noexcept override { return use()->read(which); }
    void write(Register which, std::uint32_t value) noexcept override { use()->write(which, value); }
    std::uint8_t read_dpram(std::uint32_t offset) noexcept override { return use()->read_dpram(offset); }
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept override { use()->write_dpram(offset, value); }
    void share_time_scale(std::optional<TimeScale> scale, std::uint32_t year_offset) noexcept override {
        use()->share_time_scale(scale, year_offset);
    }
    Latch latch() noexcept override { return use()->latch(); }
    bool pending(std::uint32_t source) noexcept override { return use()->pending(source); }
    void discard(std::uint32_t source) noexcept override { use()->discard(source); }
    void expect(std::int64_t due_raw_ns) noexcept override { use()->expect(due_raw_ns); }

    Arrival take(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept override {
        if (!sampling_) {
            return use()->take(source, deadline_raw_ns);
        }
        follow_current();
        return (sampler_use_ ? sampler_use_->get() : &no_card_)->take(source, deadline_raw_ns);
    }

    void enter_sampler() noexcept override {
        sampling_ = true;
        follow_current();
    }

    void leave_sampler() noexcept override {
        end_sampler_use();
        sampling_ = false;
    }

private:
    /// Long enough for a sampler with a short period to come out; any other is waited for until the next call.
    static constexpr std::int64_t kLongestWaitForUsers = 20 * kMillisecond;

    Use use() noexcept { return {current_, users_}; }

    /// The sampler stays a user from one `take` to the next, because the records belong to the transport.
    void follow_current() noexcept {
        if (sampler_use_ && sampler_use_->get() == current_.load()) {
            return;
        }
        end_sampler_use();
        sampler_use_.emplace(current_, users_);
        if (sampler_use_->get() == &no_card_) {
            sampler_use_.reset();
        } else {
            sampler_use_->get()->enter_sampler();
        }
    }

    void end_sampler_use() noexcept {
        if (sampler_use_) {
            sampler_use_->get()->leave_sampler();
            sampler_use_.reset();
        }
    }

    void adopt(std::unique_ptr<HeldCard> held) {
        held_ = std::move(held);
        earlier_conditions_ = conditions_;
        loss_.reset();
        refusal_.clear();
        if (sampler_place_) {
            held_->measure_on(sampler_place_->first, sampler_place_->second);
        }
        current_ = &held_->transport();
    }

    void let_go() {
        current_ = &no_card_;
        const std::int64_t deadline_ns = clock().raw_ns() + kLongestWaitForUsers;
        while (users_.load() != 0) {
            if (clock().raw_ns() >= deadline_ns) {
                return;
            }
            clock().sleep(kMillisecond);
        }
        held_.reset();
    }

    void try_again() {
        try {
            adopt(hold_again_());
        } catch (const Error& error) {
            refusal_ = error.what();
        }
    }

    NoCard no_card_;
    std::atomic<Transport*> current_{&no_card_};
    std::atomic<int> users_{0};
    std::atomic<bool> sampling_{false};
    std::optional<Use> sampler_use_;

    HoldAgain hold_again_;
    TransportInfo info_;
    std::unique_ptr<HeldCard> held_;
    std::optional<std::string> loss_;
    std::string refusal_;
    std::optional<std::pair<int, int>> sampler_place_;
    Value conditions_;
    Value earlier_conditions_;  ///< For the counts of earlier openings.
};

}  // namespace

std::unique_ptr<Transport> make_resuming(std::unique_ptr<HeldCard> first, HoldAgain hold_again) {
    return std::make_unique<ResumingTransport>(std::move(first), std::move(hold_again));
}

}  // namespace bc635
