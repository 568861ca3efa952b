// What the kernel says about interrupt lines and their threads.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libbc635/base/file.hpp"

namespace bc635 {

struct InterruptLine {
    std::string name;                   ///< "20", or "LOC" for one of the processor's own.
    std::optional<int> number;          ///< Only a device's line has one.
    std::vector<std::uint64_t> counts;  ///< In the order of `InterruptTable::cpus`; ERR and MIS have just one.
    std::string description;            ///< All that follows the counts, with single spaces.
    std::vector<std::string> handlers;  ///< Who has claimed a device's line, such as "eth1".

    std::uint64_t total() const noexcept;
};

struct InterruptTable {
    std::vector<int> cpus;  ///< Those online, which need not be consecutive.
    std::vector<InterruptLine> lines;

    /// Null if the table has no such line.
    const InterruptLine* find(int number) const noexcept;
};

/// Reads the text of /proc/interrupts, skipping what it cannot understand.
InterruptTable parse_interrupts(std::string_view text);
/// Empty if the file cannot be read.
InterruptTable read_interrupts(const Path& procfs = "/proc");

/// One line, for its handlers and its total. It asks sysfs first, which spares the kernel a walk over every line.
std::optional<InterruptLine> read_interrupt_line(int number, const Path& sysfs = "/sys", const Path& procfs = "/proc");

/// A line's handlers without this one.
std::vector<std::string> other_handlers(std::string_view own, std::vector<std::string> handlers);

/// The kernel threads that run this handler: none unless it is threaded, and two where its own thread is forced too.
std::vector<pid_t> find_interrupt_threads(int number, std::string_view handler, const Path& procfs = "/proc");

}  // namespace bc635
