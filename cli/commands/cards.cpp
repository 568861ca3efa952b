#include <fmt/core.h>

#include <algorithm>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/pci/ownership.hpp"
#include "engine/ptp/ptp_device.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

Value describe_pci_card(const PciCard& card) {
    const CardAccess* access = card.driver.empty() ? nullptr : access_by_driver(card.driver);
    const std::optional<Obstacle> obstacle = access == nullptr ? unbound_obstacle(card) : find_obstacle(card, *access);
    const std::optional<CardOwner> owner = card_owner(card);
    const std::optional<IommuGroup> group = iommu_group(card);
    return Value::Object{
        {"kind", "card"},
        {"slot", card.address},
        {"generation", card.generation == Generation::kV2 ? "V2" : "V1"},
        {"revision", card.revision},
        {"simulated", card.simulated},
        {"driver", unless_empty(card.driver)},
        {"source", access == nullptr ? Value() : Value(access->source)},
        {"irq", card.irq_is_final ? card.irq : std::nullopt},
        {"shared_with", card.irq_is_final ? Value(irq_sharers(card)) : Value()},
        {"iommu_group", group ? Value(group->number) : Value()},
        {"owner",
         owner ? Value(Value::Object{{"pid", owner->pid}, {"program", unless_empty(owner->program)}}) : Value()},
        // What this user may open says nothing about a card that someone is using.
        {"problem", obstacle && !owner ? Value(obstacle->text()) : Value()}};
}

std::string pci_cards_text(const Value& cards) {
    std::vector<TableRow> rows{{"slot", "card", "driver", "source", "IRQ", "shared with", "IOMMU group", "in use by"}};
    std::string problems;
    for (const Value& card : cards.items()) {
        const auto cell = [&](std::string_view key) {
            return card[key].is_null() ? "-" : condition_text(key, card[key]);
        };
        const Value& owner = card["owner"];
        rows.push_back({cell("slot"), cell("generation") + (card["simulated"].as_bool() ? " (simulated)" : ""),
                        cell("driver"), cell("source"), cell("irq"), cell("shared_with"), cell("iommu_group"),
                        owner.is_null() ? "-"
                                        : CardOwner{static_cast<pid_t>(owner["pid"].as_integer()),
                                                    owner["program"].is_null() ? "" : owner["program"].as_string()}
                                              .text()});
        if (!card["problem"].is_null()) {
            problems += fmt::format("\n{}: {}\n", cell("slot"), printable(card["problem"].as_string()));
        }
    }
    return format_table(rows, "l", 2) + problems;
}

std::string ptp_clocks_text(const Value::Array& clocks) {
    std::vector<TableRow> rows{{"PTP clock", "slot", "driver", "interfaces", "IRQ", "shared with"}};
    std::string abilities = "\n";
    for (const Value& clock : clocks) {
        TableRow& row = rows.emplace_back();
        for (const char* key : {"device", "slot", "driver", "interfaces", "irq", "shared_with"}) {
            row.push_back(clock[key].is_null() ? "-" : condition_text(key, clock[key]));
        }
        abilities += fmt::format("{} {}\n", row.front(), printable(clock["abilities"].as_string()));
    }
    return clocks.empty() ? "" : "\n" + format_table(rows, "l", 2) + abilities;
}

/// A card's own clock is part of its entry, and any other has one of its own.
Value cards_and_clocks(const Value::Array& cards, const Value::Array& clocks) {
    Value::Array all = cards;
    for (Value& card : all) {
        card.set("ptp", nullptr);
    }
    for (const Value& clock : clocks) {
        const auto card = std::ranges::find_if(
            all, [&](const Value& one) { return one["kind"] == Value("card") && one["slot"] == clock["slot"]; });
        if (card == all.end()) {
            all.push_back(clock);
        } else {
            card->set("ptp", clock);
        }
    }
    return all;
}

}  // namespace

Command cards_command(const Context& context) {
    Command command{.name = "cards",
                    .help = "List the cards and PTP clocks, with their drivers, IRQs and owners",
                    .examples = {"bc635ctl cards"}};
    command.run = [&context] {
        const Value::Array cards = mapped(find_cards(), describe_pci_card);
        const Value::Array clocks =
            mapped(list_ptp_devices(), [](const PtpDevice& device) { return describe_ptp_device(device); });
        const std::string cards_text = cards.empty()
                                           ? "No cards. '--source sim' simulates one, and '--source host' needs none.\n"
                                           : pci_cards_text(cards);
        print(context.json ? to_indented_json(cards_and_clocks(cards, clocks)) : cards_text + ptp_clocks_text(clocks));
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
