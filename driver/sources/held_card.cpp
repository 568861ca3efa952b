#include "driver/sources/held_card.hpp"

#include <algorithm>
#include <map>

#include "driver/pci/binding.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/pci/ownership.hpp"
#include "driver/pci/transports.hpp"

namespace bc635 {

HeldCard::HeldCard(PciCard card, const CardAccess& access, SystemRoots roots)
    : card_(std::move(card)),
      roots_(std::move(roots)),
      lock_(lock_card(card_, roots_)),
      folder_identity_(identify_file(card_.folder)) {
    // Advice to bind the card would be no use if the driver cannot work with it.
    if (access.needs_disintx && card_.driver != access.driver && access_by_driver(card_.driver) != nullptr) {
        card_ = probe_card(card_, roots_);
    }
    if (const std::optional<Obstacle> obstacle = find_obstacle(card_, access, roots_)) {
        throw obstacle_error(card_, access.source, *obstacle);
    }
    if (!lock_) {
        lock_ = lock_card(card_, roots_);  // Its file may have been lent just now.
    }
    const std::map<const CardAccess*, decltype(&open_uio_transport)> openers{{&kUio, open_uio_transport},
                                                                             {&kVfio, open_vfio_transport},
                                                                             {&kUioGeneric, open_uio_generic_transport},
                                                                             {&kPoll, open_poll_transport}};
    transport_ = openers.at(&access)(card_, roots_);
    // Opening enables the card, which settles its IRQ.
    const std::optional<PciCard> opened = find_card(card_.address, roots_);
    if (opened && opened->irq && transport_->info().delivery != Delivery::kPolled) {
        line_.emplace(*opened, roots_, [this] { return own_interrupts(); });
    }
}

std::uint64_t HeldCard::own_interrupts() {
    if (card_.uio.empty()) {
        return transport_->interrupts_signalled();
    }
    if (const std::optional<std::int64_t> events = read_integer_attribute(card_.folder / "uio" / card_.uio / "event")) {
        uio_events_ += static_cast<std::uint32_t>(*events - uio_events_);  // The kernel's count has 32 bits.
    }
    return uio_events_;
}

Value HeldCard::conditions() {
    Value conditions = Value::Object{{"slot", card_.address}, {"irq", line_ ? line_->conditions() : Value()}};
    return conditions.update(transport_->conditions());
}

std::vector<std::string> HeldCard::warnings() {
    std::vector<std::string> all = transport_->warnings();
    if (line_) {
        std::ranges::move(line_->warnings(), std::back_inserter(all));
    }
    return all;
}

void HeldCard::measure_on(int cpu, int priority) {
    if (line_) {
        line_->serve_on(cpu, priority);
    }
}

void HeldCard::maintain() {
    if (line_) {
        line_->retry_steering();
    }
}

std::optional<std::string> HeldCard::loss() {
    if (identify_file(card_.folder) != folder_identity_) {
        return "it was removed from the bus";
    }
    if (const std::string driver = driver_of(card_.folder); driver != card_.driver) {
        return driver.empty() ? fmt::format("it was taken from {}", card_.driver)
                              : fmt::format("it was handed to {}", driver);
    }
    return transport_->loss();
}

}  // namespace bc635
