#include "driver/sources/card_type.hpp"

#include <algorithm>
#include <thread>

#include "driver/pci/obstacles.hpp"
#include "driver/pci/ownership.hpp"
#include "engine/system/interrupts.hpp"
#include "engine/system/served_line.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// Only the source that `auto` would take is a problem when it fails; the others are alternatives.
Diagnosis source_finding(const PciCard& card, const CardAccess& access, const SystemRoots& roots) {
    const std::string topic = fmt::format("source {}", access.source);
    const std::optional<Obstacle> now = find_obstacle(card, access, roots);
    // Only a write tells whether the card has DisINTx, and doctor makes none.
    if (!now && access.needs_iommu && !card.can_mask.has_value() && !irq_sharers(card, roots).empty()) {
        return {topic, Diagnosis::Level::kWarning,
                "on this shared line it works only if the card has DisINTx, which is unlikely; uio needs none",
                bind_command(card, "uio", roots)};
    }
    if (!now) {
        return {topic, Diagnosis::Level::kOk, "works"};
    }
    const CardAccess* holder = access_by_driver(card.driver);
    const bool chosen = &access == (holder != nullptr && holder->interrupts ? holder : &kUio);
    const Obstacle obstacle = find_lasting_obstacle(card, access, roots).value_or(*now);
    return {topic, chosen ? Diagnosis::Level::kProblem : Diagnosis::Level::kNote,
            fmt::format("{}; {}", obstacle.cause, obstacle.advice), obstacle.command};
}

Diagnosis line_finding(const PciCard& card, const SystemRoots& roots) {
    if (!card.irq) {
        return {"irq", Diagnosis::Level::kWarning,
                "the card has no interrupt line, so only poll works; try another slot"};
    }
    const auto total = [&] {
        return read_interrupt_line(*card.irq, roots.sysfs, roots.procfs).value_or(InterruptLine()).total();
    };
    const std::uint64_t before = total();
    const std::int64_t started_ns = now_ns(CLOCK_MONOTONIC);
    std::this_thread::sleep_for(std::chrono::seconds(1));
    const std::int64_t paused_ns = now_ns(CLOCK_MONOTONIC) - started_ns;
    const double rate = static_cast<double>(std::max(interrupts_between(before, total()), 0)) * kSecond / paused_ns;
    const std::vector<std::string> sharers = irq_sharers(card, roots);
    const std::string text =
        fmt::format("IRQ {}{} is {}, and carries {:.0f} interrupts a second", *card.irq,
                    card.irq_is_final ? "" : " (the firmware's number, which may change when a driver takes the card)",
                    sharers.empty() ? "not shared" : "shared with " + join(sharers, ", "), rate);
    if (sharers.empty()) {
        return {"irq", Diagnosis::Level::kOk, text};
    }
    const bool interface = !list_folder(roots.sysfs / "class/net" / sharers.front()).empty();
    return {"irq", Diagnosis::Level::kWarning,
            text + ". Their handlers add to the card's latency; another slot may have a line to itself",
            interface ? fmt::format("ip link set {} down  # if it can be spared", shell_word(sharers.front())) : ""};
}

Diagnosis group_finding(const PciCard& card, const SystemRoots& roots) {
    const std::optional<IommuGroup> group = iommu_group(card, roots);
    if (!group) {
        return {"iommu group", Diagnosis::Level::kNote, "none; only vfio needs one"};
    }
    const std::vector<std::string> others = mapped(group->others, [](const GroupMember& member) {
        return fmt::format("{} ({})", member.address, member.driver.empty() ? "no driver" : member.driver);
    });
    const bool blocked = std::ranges::any_of(group->others, &GroupMember::blocks_vfio);
    return {"iommu group", blocked ? Diagnosis::Level::kNote : Diagnosis::Level::kOk,
            fmt::format("{}{}, {}", group->number, group->no_iommu ? " (no-IOMMU mode)" : "",
                        others.empty() ? "alone" : "with " + join(others, ", ")),
            blocked ? group_obstacle(card, *group).command : ""};
}

Diagnosis lockdown_finding(const SystemRoots& roots) {
    const std::optional<std::string> mode = lockdown_mode(roots);
    if (!mode) {
        return {"lockdown", Diagnosis::Level::kOk, "the kernel is not locked down"};
    }
    return {"lockdown", Diagnosis::Level::kNote,
            fmt::format("{} mode rules out poll, uio-generic and an unsigned uio_bc635; vfio still works", *mode),
            "mokutil --import /var/lib/dkms/mok.pub  # then reboot, so that modules built by DKMS load"};
}

std::vector<Diagnosis> examine_card(const PciCard& card, const SystemRoots& roots) {
    const std::optional<CardOwner> owner = card_owner(card, roots);
    std::vector<Diagnosis> findings{
        {"card", Diagnosis::Level::kOk,
         fmt::format("{}{}, bound to {}, {}", card.generation == Generation::kV1 ? "V1" : "V2",
                     card.simulated ? " (simulated)" : "", card.driver.empty() ? "no driver" : card.driver,
                     owner ? "in use by " + owner->text() : "not in use")}};
    for (const CardAccess* access : kCardAccesses) {
        findings.push_back(source_finding(card, *access, roots));
    }
    findings.push_back(line_finding(card, roots));
    findings.push_back(group_finding(card, roots));
    for (Diagnosis& finding : findings) {
        finding.card = card.address;
    }
    return findings;
}

}  // namespace

std::vector<Diagnosis> examine_cards(const SystemRoots& roots) {
    std::vector<Diagnosis> findings{lockdown_finding(roots)};
    const std::vector<PciCard> cards = find_cards(roots);
    for (const PciCard& card : cards) {
        std::ranges::move(examine_card(card, roots), std::back_inserter(findings));
    }
    if (cards.empty()) {
        findings.push_back({"card", Diagnosis::Level::kNote,
                            "no card (12e2:4013) is on the PCI bus, so uio, vfio, uio-generic and poll cannot work, "
                            "and auto means host"});
    }
    return findings;
}

}  // namespace bc635
