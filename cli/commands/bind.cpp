#include <fmt/core.h>

#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "driver/pci/binding.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/pci/ownership.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

struct BindArguments {
    std::string target;
    std::string device;
};

std::string_view target_that_restores(const PciCard& card) {
    const CardAccess* access = access_by_driver(card.driver);
    return card.driver.empty() ? "none" : access == nullptr ? "default" : access->source;
}

void report_binding(const Context& context, const PciCard& before, const PciCard& after) {
    const std::string undo = bind_command(before, target_that_restores(before));
    const bool changed = before.driver != after.driver;
    const Value report = Value::Object{{"slot", after.address},
                                       {"driver", unless_empty(after.driver)},
                                       {"previous_driver", unless_empty(before.driver)},
                                       {"undo", changed ? Value(undo) : Value()}};
    const std::string holder = after.driver.empty() ? "No driver" : printable(after.driver);
    print(context.json ? to_indented_json(report)
          : changed    ? fmt::format("{} now holds the card at {}, until the next boot.\nTo undo: {}\n", holder,
                                     after.address, undo)
                       : fmt::format("{} holds the card at {}, as before.\n", holder, after.address));
}

}  // namespace

Command bind_card_command(const Context& context) {
    const auto arguments = std::make_shared<BindArguments>();
    Command command{.name = "bind",
                    .help = "Hand a card to a source's kernel driver, or release it; needs root",
                    .examples = {"bc635ctl bind uio", "bc635ctl bind none --device 03:01.0"}};
    command.settings = {
        {.name = "SOURCE",
         .help = "uio, vfio or uio-generic; none for no driver; default for the kernel's choice",
         .apply =
             [arguments](std::string_view text) {
                 arguments->target = parse_choice(text, {"uio", "vfio", "uio-generic", "none", "default"});
             },
         .kind = Setting::Kind::kArgument,
         .required = true},
        {"device", "BDF", "The card's PCI address, if there are several",
         [arguments](std::string_view text) { arguments->device = parse_pci_address(text); }}};
    command.run = [&context, arguments] {
        const PciCard card = choose_card(find_cards(), arguments->device);
        const Fd lock = lock_card(card);
        report_binding(context, card, bind_card(card, arguments->target));
        return kExitDone;
    };
    return command;
}

}  // namespace bc635::cli
