#include "engine/system/machine.hpp"

#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

MachineState::MachineState(std::vector<int> cpus, Path sysfs, Path procfs)
    : cpus_(std::move(cpus)), sysfs_(std::move(sysfs)), procfs_(std::move(procfs)), kernel_(sysfs_, procfs_) {
    const Path folder = sysfs_ / "devices/system/cpu";
    // A kernel that was built without nohz_full has no such file.
    const auto cpu_list = [&, readable = read_attribute(folder / "online").has_value()](const char* name) {
        return readable ? Value(format_cpu_list(read_cpu_list(folder / name))) : Value();
    };
    conditions_ = Value::Object{{"host", nullptr},
                                {"kernel", read_attribute(procfs_ / "sys/kernel/osrelease")},
                                {"preempt_rt", kernel_.is_realtime()},
                                {"cpu_model", cpu_model(cpus_, procfs_, sysfs_)},
                                {"virtual_machine", is_virtual_machine(procfs_, sysfs_)},
                                {"kernel_parameters", kernel_.parameters()},
                                {"isolated_cpus", cpu_list("isolated")},
                                {"nohz_full_cpus", cpu_list("nohz_full")},
                                {"boot_preemption", kernel_.boot_preemption()}};
}

const Value& MachineState::conditions() {
    const Path system = sysfs_ / "devices/system";
    const Path sysctl = procfs_ / "sys/kernel";
    const std::optional<FairServer> server = kernel_.fair_server(cpus_);
    const Value::Object fresh{
        {"host", read_attribute(sysctl / "hostname")},
        {"preemption", kernel_.active_preemption()},
        {"clocksource", read_attribute(system / "clocksource/clocksource0/current_clocksource")},
        {"governor", read_attribute(system / fmt::format("cpu/cpu{}/cpufreq/scaling_governor", cpus_.front()))},
        {"sched_rt_runtime_us", read_integer_attribute(sysctl / "sched_rt_runtime_us")},
        {"sched_rt_period_us", read_integer_attribute(sysctl / "sched_rt_period_us")},
        {"fair_server_runtime_ns", server ? Value(server->runtime_ns) : Value()},
        {"fair_server_period_ns", server ? Value(server->period_ns) : Value()}};
    for (const auto& [key, value] : fresh) {
        conditions_.set(key, value.is_null() ? conditions_[key] : value);
    }
    return conditions_;
}

}  // namespace bc635
