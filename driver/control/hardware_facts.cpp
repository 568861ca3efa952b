#include "driver/control/hardware_facts.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "driver/control/settings.hpp"
#include "engine/system/machine.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

Value machine_facts() {
    const Value all = MachineState({0}).conditions();
    Value facts;
    for (const char* key : {"kernel", "preempt_rt", "cpu_model", "virtual_machine", "clocksource"}) {
        facts.set(key, all[key]);
    }
    return facts;
}

Value pci_facts(const PciCard& card) {
    const auto bar = [](const Bar& which) {
        return Value::Object{{"bar", which.index}, {"start", fmt::format("{:#x}", which.start)}, {"size", which.size}};
    };
    Bytes config(256);
    const Fd file = open_file(card.folder / "config", O_RDONLY);
    config.resize(file ? std::max<ssize_t>(::read(file.get(), config.data(), config.size()), 0) : 0);
    return Value::Object{{"slot", card.address},
                         {"revision", card.revision},
                         {"driver", unless_empty(card.driver)},
                         {"irq", card.irq},
                         {"disintx", card.can_mask},
                         {"registers", bar(card.registers)},
                         {"dpram", bar(card.dpram)},
                         {"config", unless_empty(hex_bytes(config))}};
}

Value read_registers(Transport& transport) {
    const auto hex = [](std::uint32_t word) { return fmt::format("{:#010x}", word); };
    const TimeWords time = transport.latch().words;
    return Value::Object{{"control", hex(transport.read(Register::kControl))},
                         {"ack", hex(transport.read(Register::kAck))},
                         {"mask", hex(transport.read(Register::kMask))},
                         {"intstat", hex(transport.read(Register::kIntStat))},
                         {"time0", hex(time.minor)},
                         {"time1", hex(time.major)}};
}

}  // namespace bc635
