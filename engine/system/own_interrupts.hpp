// The CPU's own interrupts, which each architecture lists in its own way.
#pragma once

#include <map>
#include <string_view>

#include "engine/system/interrupts.hpp"

namespace bc635 {

bool is_local_timer_line(const InterruptLine& line);

struct OwnInterrupts {
    /// Those that are numbered lines, as on arm64, with the names that they have on every architecture.
    std::map<int, std::string_view> names;
    bool timer_has_tracepoint = true;

    static OwnInterrupts read(const Path& sysfs = "/sys", const Path& procfs = "/proc");
};

}  // namespace bc635
