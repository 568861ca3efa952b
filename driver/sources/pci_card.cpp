#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "driver/pci/obstacles.hpp"
#include "driver/sources/card_type.hpp"
#include "driver/sources/held_card.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

/// `auto` goes by the driver that holds the card. Polling measures no interrupt, so for alarms it has to be named.
const CardAccess& chosen_access(const MeasureOptions& options, const PciCard& card, bool for_alarms,
                                const SystemRoots& roots = {}) {
    const CardAccess* access = options.names_source() ? &card_access(options.source) : access_by_driver(card.driver);
    if (access == nullptr || (for_alarms && !access->interrupts && !options.names_source())) {
        throw unbound_error(card, roots);
    }
    return *access;
}

/// The driver is looked at before the lock is taken, so that waiting for a card never keeps `bind` from it.
std::unique_ptr<HeldCard> hold_again(const PciCard& lost, const CardAccess& access, const SystemRoots& roots) {
    const std::optional<PciCard> card = find_card(lost.address, roots);
    if (!card) {
        throw environment_error("there is no card at {}", lost.address);
    }
    if (const std::optional<Obstacle> obstacle = find_obstacle(*card, access, roots)) {
        throw Error(Error::Kind::kEnvironment, obstacle->text());
    }
    if (card->generation != lost.generation) {
        throw environment_error("a different kind of card is at {}; restart to use it", lost.address);
    }
    return std::make_unique<HeldCard>(*card, access, roots);
}

void load_card_module(const SourceType::Complain& complain) {
    const std::array<const char*, 4> arguments{"modprobe", "-b", "uio_bc635", nullptr};
    pid_t child = 0;
    int outcome = 0;
    if (const int error = posix_spawn(&child, "/sbin/modprobe", nullptr, nullptr,
                                      const_cast<char* const*>(arguments.data()), environ)) {
        complain(fmt::format("cannot run /sbin/modprobe to load uio_bc635: {}; install kmod", errno_text(error)));
    } else if (waitpid(child, &outcome, 0) == child && outcome != 0) {
        utsname kernel{};
        uname(&kernel);
        complain(
            fmt::format("cannot load uio_bc635; if it is not built, install bc635-dkms and linux-headers-{}. Under "
                        "Secure Boot, enrol DKMS's key with mokutil",
                        kernel.release));
    }
}

/// The kernel makes the file when the line gets its first handler, and a card has one only while it is open.
std::optional<Path> affinity_file(const PciCard& card, const CardAccess& access, const auto& complain) {
    const auto existing = [&]() -> std::optional<Path> {
        const std::optional<PciCard> now = find_card(card.address);
        const Path file = now && now->irq ? fmt::format("/proc/irq/{}/smp_affinity_list", *now->irq) : "";
        return is_present(file) && now->irq_is_final ? std::optional(file) : std::nullopt;
    };
    constexpr int kTries = 30;
    for (int tries_left = kTries; tries_left > 0 && !existing(); --tries_left) {
        try {
            hold_again(card, access, {});
            break;
        } catch (const Error& error) {
            // Another process may hold the card for a moment: the daemon that waits for it, or `bc635ctl bind`.
            if (tries_left == kTries) {
                complain(fmt::format("{}; trying again for 3s", error.what()));
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        }
    }
    return existing();
}

PciCard named_card(const MeasureOptions& options, const SystemRoots& roots = {}) {
    return choose_card(find_cards(roots), options.device);
}

class CardOnPci final : public CardType {
public:
    CardOnPci() : CardType({.names = card_access_names(), .automatic = true, .own_device = true}) {}

    std::string parse_device(std::string_view text) const override { return parse_pci_address(text); }
    std::string find_device(const MeasureOptions& options) const override { return named_card(options).address; }
    std::vector<Diagnosis> diagnose() const override { return examine_cards(); }

    /// A card that is there but cannot be used is an error that says why, and no reason to measure something else.
    bool is_present(const MeasureOptions& options, const SystemRoots& roots) const override {
        return !options.device.empty() || !find_cards(roots).empty();
    }

    void check_machine(const MeasureOptions& options) const override {
        const PciCard card = named_card(options);
        const CardAccess& access = chosen_access(options, card, true);
        if (const std::optional<Obstacle> obstacle = find_obstacle(card, access)) {
            throw obstacle_error(card, access.source, *obstacle);
        }
    }

    /// The affinity comes first, since a daemon that waits for its card steers the IRQ as soon as it can open the rest.
    std::vector<Path> prepare_loans(const MeasureOptions& options, const Complain& complain) const override {
        if (named_card(options).driver.empty() && (!options.names_source() || card_access(options.source).own_module)) {
            load_card_module(complain);
        }
        check_machine(options);
        const PciCard card = named_card(options);
        const CardAccess& access = chosen_access(options, card, true);
        std::vector<Path> files = files_to_open(card, access);
        std::erase(files, "/dev/vfio/vfio");  // It is everyone's.
        if (const std::optional<Path> affinity =
                access.interrupts ? affinity_file(card, access, complain) : std::nullopt) {
            files.insert(files.begin(), *affinity);
        }
        return files;
    }

    std::unique_ptr<AlarmSource> open(const MeasureOptions& options, const SystemRoots& roots) const override {
        chosen_access(options, named_card(options, roots), true, roots);
        return CardType::open(options, roots);
    }

    std::unique_ptr<Transport> open_transport(const MeasureOptions& options, const SystemRoots& roots) const override {
        const PciCard card = named_card(options, roots);
        const CardAccess& access = chosen_access(options, card, false, roots);
        return make_resuming(std::make_unique<HeldCard>(card, access, roots),
                             [card, &access, roots] { return hold_again(card, access, roots); });
    }
};

}  // namespace

const CardType& pci_card_type() {
    static const CardOnPci type;
    return type;
}

void add_pci_card(SourceTypes& types) {
    types.push_back(&pci_card_type());
}

}  // namespace bc635
