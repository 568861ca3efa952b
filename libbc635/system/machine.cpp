#include "libbc635/system/machine.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Only the first CPU's entry: on some kernels, reading the rest interrupts every CPU.
std::string first_cpu_info(const Path& procfs) {
    std::string text(4000, '\0');
    const Fd file = open_file(procfs / "cpuinfo", O_RDONLY);
    text.resize(file ? std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0) : 0);
    return text;
}

std::optional<std::string> cpu_info_field(std::string_view info, std::string_view name) {
    for (const std::string_view line : split(info, '\n')) {
        if (const std::size_t colon = line.find(':'); colon != line.npos && trim(line.substr(0, colon)) == name) {
            return std::string(trim(line.substr(colon + 1)));
        }
    }
    return std::nullopt;
}

}  // namespace

Value machine_conditions(int cpu, const Path& sysfs, const Path& procfs) {
    utsname names{};
    uname(&names);
    const std::string info = first_cpu_info(procfs);
    const std::optional<std::string> flags = cpu_info_field(info, "flags");
    return Value::Object{
        {"host", names.nodename},
        {"kernel", names.release},
        {"preempt_rt", std::string_view(names.version).find("PREEMPT_RT") != std::string_view::npos},
        {"cpu_model", cpu_info_field(info, "model name")},
        {"virtual_machine", flags ? Value(flags->find("hypervisor") != std::string::npos) : Value()},
        {"clocksource", read_attribute(sysfs / "devices/system/clocksource/clocksource0/current_clocksource")},
        {"governor", read_attribute(sysfs / fmt::format("devices/system/cpu/cpu{}/cpufreq/scaling_governor", cpu))}};
}

}  // namespace bc635
