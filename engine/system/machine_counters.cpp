#include "engine/system/machine_counters.hpp"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "engine/system/cpus.hpp"
#include "libbc635/arch/identity.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// An SMI stops every CPU, so one counts for all. Reading interrupts that one, so it is not a measured one if any
/// other is online.
Fd open_smi_counter(const std::vector<int>& measured, const Path& sysfs) {
    constexpr std::string_view kPrefix = "event=0x";
    const Path unit = sysfs / "bus/event_source/devices/msr";
    const std::optional<std::int64_t> type = read_integer_attribute(unit / "type");
    const std::string event = read_attribute(unit / "events/smi").value_or("");
    const auto config = event.starts_with(kPrefix) ? to_integer(event.substr(kPrefix.size()), 16) : std::nullopt;
    if (!type || !config) {
        return {};
    }
    const std::vector<int> online = read_cpu_sets(sysfs).online;
    const auto spare = std::ranges::find_if(online, [&](int cpu) { return std::ranges::count(measured, cpu) == 0; });
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = static_cast<std::uint32_t>(*type);
    attributes.config = static_cast<std::uint64_t>(*config);
    const int cpu = spare != online.end() ? *spare : measured.front();
    return Fd(static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

MachineCounters::MachineCounters(std::vector<int> cpus, const Path& sysfs, Path procfs)
    : cpus_(std::move(cpus)),
      procfs_(std::move(procfs)),
      is_guest_(is_virtual_machine(procfs_, sysfs).value_or(false)),
      steal_at_start_ns_(steal_since_boot_ns()),
      // A guest's counter leaves out its host's SMIs.
      smi_counter_(is_guest_ ? Fd() : open_smi_counter(cpus_, sysfs)) {}

std::map<int, std::int64_t> MachineCounters::read_steal_ns() const {
    constexpr std::size_t kStealColumn = 8;
    const std::string table = read_attribute(procfs_ / "stat").value_or("");
    std::map<int, std::int64_t> steal_ns;
    for (const std::string_view line : split(table, '\n')) {
        const auto cells = words(line.starts_with("cpu") ? line.substr(3) : "");
        const bool is_of_one_cpu = cells.size() > kStealColumn && is_digit(line[3]);
        const int cpu = is_of_one_cpu ? static_cast<int>(to_integer(cells.front()).value_or(-1)) : -1;
        if (std::ranges::count(cpus_, cpu) > 0) {
            steal_ns[cpu] = to_integer(cells[kStealColumn]).value_or(0) * (kSecond / sysconf(_SC_CLK_TCK));
        }
    }
    return steal_ns;
}

std::optional<std::int64_t> MachineCounters::steal_since_boot_ns() const {
    const std::map<int, std::int64_t> each = read_steal_ns();
    std::int64_t sum_ns = 0;
    for (const auto& [cpu, steal_ns] : each) {
        sum_ns += steal_ns;
    }
    return each.size() == cpus_.size() ? std::optional(sum_ns) : std::nullopt;
}

std::map<int, std::int64_t> MachineCounters::steal_by_cpu_ns() const {
    std::map<int, std::int64_t> each;
    if (is_guest_) {
        each = read_steal_ns();
        std::erase_if(each, [](const auto& one) { return one.second == 0; });
    }
    return each;
}

std::optional<std::uint64_t> MachineCounters::smi_count() const {
    std::uint64_t smis = 0;
    const bool known = smi_counter_ && read(smi_counter_.get(), &smis, sizeof smis) == sizeof smis;
    return known ? std::optional(smis) : std::nullopt;
}

Value MachineCounters::totals() const {
    const std::optional<std::int64_t> steal_ns = steal_since_boot_ns();
    // Some hypervisors report none, which reads as 0 for ever.
    const bool steal_known = steal_at_start_ns_ && steal_ns >= steal_at_start_ns_ && (steal_ns > 0 || !is_guest_);
    return Value::Object{{"steal_ns", steal_known && steal_ns ? Value(*steal_ns - *steal_at_start_ns_) : Value()},
                         {"smi_count", smi_count()}};
}

}  // namespace bc635
