#include "driver/model/card_model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "driver/model/registers.hpp"

namespace bc635::model {
namespace {

Behaviour within_limits(Behaviour behaviour) {
    constexpr std::int64_t kLongestNs = 365 * kDayNs;
    for (std::int64_t* delay : {&behaviour.relock_ns, &behaviour.acknowledge_delay_ns, &behaviour.response_delay_ns}) {
        *delay = std::clamp<std::int64_t>(*delay, 0, kLongestNs);
    }
    behaviour.alarm_delay_ns = std::clamp(behaviour.alarm_delay_ns, -kLongestNs, kLongestNs);
    const double factor = behaviour.heartbeat_rate_factor;
    behaviour.heartbeat_rate_factor = std::isnan(factor) ? 1 : std::clamp(factor, 0.001, 1000.0);
    return behaviour;
}

void count_access(std::array<std::uint64_t, kRegisterCount>& counts, std::uint32_t offset) {
    if (offset % 4 == 0 && offset / 4 < kRegisterCount) {
        ++counts[offset / 4];
    }
}

}  // namespace

/// The parts, wired together, and the order in which things happen to them.
class CardModel::Card {
public:
    Options options;  ///< its behaviour is the current one, its settings the first ones
    Settings settings = options.settings;
    Tallies tallies;
    Timekeeper time;
    Interrupts interrupts{options.hardware.board, options.behaviour, tallies};
    Firmware firmware{options, settings, time};
    Mailbox mailbox{options.behaviour, time, firmware, interrupts, tallies};
    Registers registers{options, settings, time, interrupts, mailbox};

    Card(std::int64_t reference_ns, const Options& first)
        : options(first), time(reference_ns, settings, options.behaviour) {
        options.behaviour = within_limits(first.behaviour);
        time.jump(first.offset_ns);
        if (first.year) {
            time.set_year(std::clamp<int>(*first.year, 1970, 2105));
        }
        time.restart_heartbeat();
    }

    [[nodiscard]] bool gone() const { return options.behaviour.all_ones; }

    /// The loop is bounded: at most a command, two replies, and two each of time settings, leaps and
    /// loads of the dividers can fall due.
    void catch_up(std::int64_t reference_ns) {
        if (reference_ns < time.reference_ns()) {
            mailbox.follow_reference_step(reference_ns - time.reference_ns());
            time.move_to(reference_ns);
        }
        while (true) {
            const std::optional<std::int64_t> step_ns = time.next_step_reference_ns();
            const std::optional<std::int64_t> due_ns = earlier(step_ns, mailbox.next_work_reference_ns());
            if (!due_ns || *due_ns > reference_ns) {
                break;
            }
            if (due_ns == step_ns) {
                run_until(*due_ns - 1);
                time.take_step();
            } else {
                run_until(*due_ns);
                mailbox.work();
            }
        }
        run_until(reference_ns);
    }

private:
    void run_until(std::int64_t reference_ns) {
        if (reference_ns > time.reference_ns()) {
            const std::int64_t after_ns = time.now_ns();
            time.move_to(reference_ns);
            registers.pass_time(after_ns, time.now_ns());
        }
    }
};

CardModel::CardModel(ReferenceClock reference, const Options& options)
    : reference_(std::move(reference)), card_(std::make_unique<Card>(reference_(), options)) {}

CardModel::~CardModel() = default;

CardModel::Card& CardModel::caught_up() noexcept {
    card_->catch_up(reference_());
    return *card_;
}

std::uint32_t CardModel::read_register(std::uint32_t offset) noexcept {
    Card& card = caught_up();
    ++card.tallies.bus_reads;
    count_access(card.tallies.register_reads, offset);
    return card.gone() ? 0xFFFF'FFFF : card.registers.read(offset);
}

void CardModel::write_register(std::uint32_t offset, std::uint32_t value) noexcept {
    Card& card = caught_up();
    ++card.tallies.bus_writes;
    count_access(card.tallies.register_writes, offset);
    if (!card.gone()) {
        card.registers.write(offset, value);
        card.catch_up(card.time.reference_ns());  // a command without a delay is done before the write returns
    }
}

std::uint8_t CardModel::read_dpram(std::uint32_t offset) noexcept {
    Card& card = caught_up();
    ++card.tallies.bus_reads;
    return card.gone() ? 0xFF : card.mailbox.read(offset);
}

void CardModel::write_dpram(std::uint32_t offset, std::uint8_t value) noexcept {
    Card& card = caught_up();
    ++card.tallies.bus_writes;
    if (!card.gone()) {
        card.mailbox.write(offset, value);
    }
}

bool CardModel::interrupt_line() noexcept {
    return caught_up().interrupts.line();
}

std::optional<std::int64_t> CardModel::next_interrupt_ns() noexcept {
    const Card& card = caught_up();
    if (card.interrupts.line()) {
        return card.time.reference_ns();
    }
    if (card.interrupts.armed() == 0) {
        return std::nullopt;
    }
    const std::optional<std::int64_t> change_ns =
        earlier(card.time.next_step_reference_ns(), card.mailbox.next_work_reference_ns());
    const std::optional<std::int64_t> alarm_ns = card.registers.next_alarm_ns();
    return alarm_ns ? earlier(change_ns, card.time.clock().reference_at(*alarm_ns)) : change_ns;
}

std::int64_t CardModel::card_time_ns(std::int64_t reference_ns) const noexcept {
    return card_->time.clock().time_at(reference_ns);
}

std::int64_t CardModel::register_shift_ns() const noexcept {
    return card_->time.shift_ns();
}

void CardModel::hardware_reset() noexcept {
    Card& card = caught_up();
    card.registers.reset();
    card.interrupts.reset();
    card.mailbox.reset();
    card.firmware.restart();
}

void CardModel::inject_event(Edge edge, EventInput input) noexcept {
    caught_up().registers.inject_event(edge, input);
}

void CardModel::jump(std::int64_t step_ns) noexcept {
    caught_up().time.jump(step_ns);
}

const Behaviour& CardModel::behaviour() const noexcept {
    return card_->options.behaviour;
}

void CardModel::set_behaviour(const Behaviour& behaviour) noexcept {
    Card& card = caught_up();
    card.options.behaviour = within_limits(behaviour);
    card.time.apply_drift();
}

const Hardware& CardModel::hardware() const noexcept {
    return card_->options.hardware;
}

const Settings& CardModel::settings() noexcept {
    return caught_up().settings;
}

const Tallies& CardModel::tallies() noexcept {
    return caught_up().tallies;
}

}  // namespace bc635::model
