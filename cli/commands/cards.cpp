#include <fmt/core.h>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "cli/commands/commands.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/pci/ownership.hpp"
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

}  // namespace

Command cards_command(const Context& context) {
    Command command{.name = "cards", .help = "List the cards, with their drivers, IRQs and owners"};
    command.run = [&context] {
        const Value cards = mapped(find_cards(), describe_pci_card);
        print(context.json            ? to_indented_json(cards)
              : cards.items().empty() ? "No cards. '--source sim' simulates one, and '--source host' needs none.\n"
                                      : pci_cards_text(cards));
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
