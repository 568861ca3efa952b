#include "engine/system/own_interrupts.hpp"

#include <algorithm>

#include "libbc635/arch/interrupt_names.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

bool is_ipi_line(const InterruptLine& line) {
    return line.name.starts_with(kIpiHandler);
}

/// Empty if the line is no IPI's, or one that only a crash or a debugger sends.
std::string_view ipi_name(const InterruptLine& line) {
    const auto known = std::ranges::find_if(
        kIpiDescriptions, [&](const InterruptName& name) { return line.description.starts_with(name.kernels); });
    return is_ipi_line(line) && known != kIpiDescriptions.end() ? known->ours : "";
}

/// sysfs has their numbers, and as the controller's number the one that /proc/interrupts shows.
void add_ipi_names(std::map<int, std::string_view>& names, const InterruptTable& table, const Path& sysfs) {
    const Path folder = sysfs / "kernel/irq";
    for (const std::string& entry : list_folder(folder)) {
        const std::optional<std::int64_t> number = to_integer(entry);
        if (!number || read_attribute(folder / entry / "actions") != kIpiHandler) {
            continue;
        }
        const std::string label = std::string(kIpiHandler) + read_attribute(folder / entry / "hwirq").value_or("");
        const auto line = std::ranges::find(table.lines, label, &InterruptLine::name);
        if (line != table.lines.end() && !ipi_name(*line).empty()) {
            names.emplace(*number, ipi_name(*line));
        }
    }
}

}  // namespace

bool is_local_timer_line(const InterruptLine& line) {
    return line.name == kLocalTimerLine || line.name == kHyperVTimerLine || ipi_name(line) == kLocalTimerName ||
           std::ranges::find_first_of(line.handlers, kLocalTimerHandlers) != line.handlers.end();
}

OwnInterrupts OwnInterrupts::read(const Path& sysfs, const Path& procfs) {
    const InterruptTable table = read_interrupts(procfs);
    OwnInterrupts own;
    for (const InterruptLine& line : table.lines) {
        if (line.number && is_local_timer_line(line)) {
            own.names.emplace(*line.number, kLocalTimerName);
        }
        if (line.name == kHyperVTimerLine && line.total() > 0) {
            own.timer_has_tracepoint = false;
        }
    }
    if (std::ranges::any_of(table.lines, is_ipi_line)) {
        add_ipi_names(own.names, table, sysfs);
    }
    return own;
}

}  // namespace bc635
