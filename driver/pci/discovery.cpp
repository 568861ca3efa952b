#include "driver/pci/discovery.hpp"

extern "C" {
#include <pci/pci.h>
}

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdarg>
#include <cstdio>
#include <memory>

#include "driver/pci/access.hpp"
#include "driver/pci/platform.hpp"
#include "engine/system/interrupts.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr int kVendor = 0x12E2;
constexpr int kDevice = 0x4013;
/// QEMU's subsystem ID, which the card model takes.
constexpr std::uint32_t kEmulatedSubsystem = 0x1100'1AF4;

/// libpci's own handler would end the process.
__attribute__((noreturn)) void throw_pci_error(char* format, ...) {
    std::array<char, 512> text{};
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text.data(), text.size(), format, arguments);
    va_end(arguments);
    throw environment_error("cannot read the PCI bus: {}", text.data());
}

void ignore_pci_message(char* /*format*/, ...) {}

using PciBus = std::unique_ptr<pci_access, decltype(&pci_cleanup)>;

PciBus scan_bus(const Path& folder) {
    PciBus bus(pci_alloc(), pci_cleanup);
    bus->error = throw_pci_error;
    bus->warning = ignore_pci_message;
    // Left to itself, libpci falls back to the raw I/O ports.
    bus->method = PCI_ACCESS_SYS_BUS_PCI;
    std::string parameter = "sysfs.path";
    std::string path = folder;
    pci_set_param(bus.get(), parameter.data(), path.data());
    pci_init(bus.get());
    pci_scan_bus(bus.get());
    return bus;
}

Bar memory_bar(const pci_dev& device, int index) {
    const pciaddr_t start = device.base_addr[index] & PCI_ADDR_MEM_MASK;
    const bool memory = (device.base_addr[index] & PCI_BASE_ADDRESS_SPACE_IO) == 0;
    return {index, start, memory && start != 0 ? device.size[index] : 0};
}

void describe_interrupt(pci_dev& device, PciCard& card) {
    if (device.irq > 0 && pci_read_byte(&device, PCI_INTERRUPT_PIN) != 0) {
        card.irq = device.irq;
    }
    card.irq_is_final =
        read_integer_attribute(card.folder / "enable") > 0 || device.irq != pci_read_byte(&device, PCI_INTERRUPT_LINE);
    const std::uint16_t command = pci_read_word(&device, PCI_COMMAND);
    const bool masked = command != 0xFFFF && (command & PCI_COMMAND_DISABLE_INTx) != 0;
    if (masked || (card.irq && card.driver == kUioGeneric.driver)) {
        card.can_mask = true;
    }
}

PciCard describe_card(pci_dev& device, PciCard card) {
    pci_fill_info(&device, PCI_FILL_IRQ | PCI_FILL_BASES | PCI_FILL_SIZES);
    card.revision = pci_read_byte(&device, PCI_REVISION_ID);
    card.simulated = pci_read_long(&device, PCI_SUBSYSTEM_VENDOR_ID) == kEmulatedSubsystem;
    card.decodes_memory = (pci_read_word(&device, PCI_COMMAND) & PCI_COMMAND_MEMORY) != 0;
    const bool later_layout = memory_bar(device, 2).size > 0 && memory_bar(device, 3).size > 0;
    card.generation = later_layout ? Generation::kV2 : Generation::kV1;
    card.registers = memory_bar(device, later_layout ? 2 : 0);
    card.dpram = memory_bar(device, later_layout ? 3 : 1);
    card.driver = driver_of(card.folder);
    if (const std::vector<std::string> names = list_folder(card.folder / "uio"); !names.empty()) {
        card.uio = names.front();
    }
    describe_interrupt(device, card);
    return card;
}

/// All of them, if `only` is empty.
std::vector<PciCard> scan_for_cards(std::string_view only, const SystemRoots& roots) {
    const Path folder = roots.sysfs / "bus/pci";
    std::vector<PciCard> cards;
    if (!is_present(folder / "devices" / only)) {
        return cards;
    }
    const PciBus bus = scan_bus(folder);
    for (pci_dev* device = bus->devices; device != nullptr; device = device->next) {
        const std::string address =
            fmt::format("{:04x}:{:02x}:{:02x}.{}", device->domain, device->bus, device->dev, device->func);
        const PciCard card{.address = address, .folder = folder / "devices" / address};
        if (!only.empty() && address != only) {
            continue;
        }
        try {
            pci_fill_info(device, PCI_FILL_IDENT);
            if (device->vendor_id == kVendor && device->device_id == kDevice) {
                cards.push_back(describe_card(*device, card));
            }
        } catch (const Error&) {
            // Another device's trouble is no concern, and neither is a card that has just left.
            if (device->vendor_id == kVendor && is_present(card.folder)) {
                throw;
            }
        }
    }
    std::ranges::sort(cards, {}, &PciCard::address);
    return cards;
}

}  // namespace

std::string parse_pci_address(std::string_view text) {
    std::string address = (std::ranges::count(text, ':') == 1 ? "0000:" : "") + std::string(text);
    std::string shape;
    for (char& c : address) {
        c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
        shape += std::isxdigit(static_cast<unsigned char>(c)) != 0 ? '0' : c;
    }
    if (shape != "0000:00:00.0" && shape != "00000:00:00.0") {
        throw bad_input("{} is not a PCI address; write it like 0000:03:01.0 or 03:01.0", quote(text));
    }
    return address;
}

std::vector<PciCard> find_cards(const SystemRoots& roots) {
    return scan_for_cards("", roots);
}

std::optional<PciCard> find_card(std::string_view address, const SystemRoots& roots) {
    const std::vector<PciCard> cards = scan_for_cards(address, roots);
    return cards.empty() ? std::nullopt : std::optional(cards.front());
}

PciCard choose_card(const std::vector<PciCard>& cards, std::string_view address) {
    std::vector<std::string> addresses;
    for (const PciCard& card : cards) {
        if (card.address == address || (address.empty() && cards.size() == 1)) {
            return card;
        }
        addresses.push_back(card.address);
    }
    if (cards.empty()) {
        throw environment_error(
            "no card{}: this machine has no PCI device {:04x}:{:04x}; check that it is seated, or try --source sim",
            address.empty() ? "" : fmt::format(" at {}", address), kVendor, kDevice);
    }
    if (address.empty()) {
        throw bad_input("there are {} cards; choose one with --device: {}", cards.size(), join(addresses, ", "));
    }
    throw environment_error("no card at {}; choose --device from {}", address, join(addresses, ", "));
}

TransportInfo transport_info(const PciCard& card, std::string source, Delivery delivery) {
    return {
        .name = std::move(source), .simulated = card.simulated, .generation = card.generation, .delivery = delivery};
}

std::string irq_handler_name(const PciCard& card) {
    return card.driver == kVfio.driver ? fmt::format("vfio-intx({})", card.address) : card.driver;
}

std::vector<std::string> irq_sharers(const PciCard& card, const SystemRoots& roots) {
    const std::optional<InterruptLine> line =
        card.irq && card.irq_is_final ? read_interrupt_line(*card.irq, roots.sysfs, roots.procfs) : std::nullopt;
    return line ? other_handlers(irq_handler_name(card), line->handlers) : std::vector<std::string>{};
}

}  // namespace bc635
