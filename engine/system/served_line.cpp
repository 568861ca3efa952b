#include "engine/system/served_line.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/system/interrupts.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr int kHighestPriority = 99;
constexpr const char* kAffinityFile = "smp_affinity_list";
constexpr const char* kEffectiveAffinityFile = "effective_affinity_list";

}  // namespace

ServedLine::ServedLine(int number, std::string handler, SystemRoots roots,
                       std::function<std::uint64_t()> own_interrupts)
    : handler_(std::move(handler)),
      roots_(std::move(roots)),
      number_(number),
      folder_(roots_.procfs / "irq" / std::to_string(number_)),
      threads_(find_interrupt_threads(number_, handler_, roots_.procfs)),
      own_interrupts_(std::move(own_interrupts)) {}

ServedLine::~ServedLine() {
    // What someone else has set since then is theirs to keep.
    if (earlier_affinity_ && wanted_cpu_ && read_cpus(kAffinityFile) == std::to_string(*wanted_cpu_)) {
        write_attribute(folder_ / kAffinityFile, *earlier_affinity_);
    }
    if (earlier_scheduling_.empty()) {
        return;
    }
    // The threads end when the driver lets go, and their numbers may have been reused.
    const std::vector<pid_t> alive = find_interrupt_threads(number_, handler_, roots_.procfs);
    for (const auto& [thread, policy, parameters] : earlier_scheduling_) {
        if (std::ranges::find(alive, thread) != alive.end()) {
            sched_setscheduler(thread, policy, &parameters);
        }
    }
}

void ServedLine::serve_on(int cpu, int sampler_priority) {
    wanted_cpu_ = cpu;
    steer_to(cpu);
    wanted_priority_ = std::min(sampler_priority + 1, kHighestPriority);
    const sched_param raised{wanted_priority_};
    for (const pid_t thread : threads_) {
        Scheduling earlier{thread, sched_getscheduler(thread)};
        if (sched_getparam(thread, &earlier.parameters) == 0 && earlier.parameters.sched_priority < wanted_priority_ &&
            sched_setscheduler(thread, SCHED_FIFO, &raised) == 0) {
            earlier_scheduling_.insert(earlier_scheduling_.begin(), earlier);
        }
    }
}

void ServedLine::retry_steering() {
    if (wanted_cpu_ && !affinity_refusal_.empty()) {
        steer_to(*wanted_cpu_);
    }
}

void ServedLine::steer_to(int cpu) {
    affinity_refusal_.clear();
    const std::optional<std::string> affinity = read_cpus(kAffinityFile);
    if (affinity == std::to_string(cpu)) {
        return;
    }
    if (write_attribute(folder_ / kAffinityFile, std::to_string(cpu))) {
        earlier_affinity_ = earlier_affinity_ ? earlier_affinity_ : affinity;
    } else {
        affinity_refusal_ = errno_text();
    }
}

std::optional<std::string> ServedLine::read_cpus(const char* file) const {
    return read_attribute(folder_ / file);
}

/// A change takes effect only with the next interrupt, and a wider mask often comes down to one CPU. So either will do.
bool ServedLine::on_wanted_cpu() const {
    const std::string wanted = std::to_string(wanted_cpu_.value_or(0));
    return read_cpus(kAffinityFile) == wanted || read_cpus(kEffectiveAffinityFile) == wanted;
}

std::optional<int> ServedLine::lowest_thread_priority() const {
    std::optional<int> lowest;
    for (const pid_t thread : threads_) {
        if (sched_param parameters{}; sched_getparam(thread, &parameters) == 0) {
            lowest = std::min(lowest.value_or(kHighestPriority), parameters.sched_priority);
        }
    }
    return lowest;
}

/// The line's count is read before the device's. One interrupt may be on its way from the first to the second, and is
/// left out so that a line with no other user shows none.
void ServedLine::count_others(std::uint64_t line_total) {
    const std::uint64_t excess = line_total - own_interrupts_();
    excess_rise_ += interrupts_between(last_excess_.value_or(excess), excess);
    last_excess_ = excess;
    others_ = std::max(others_, excess_rise_ - 1);
}

Value ServedLine::conditions() {
    const std::optional<InterruptLine> line = read_interrupt_line(number_, roots_.sysfs, roots_.procfs);
    if (line) {
        count_others(line->total());
    }
    const bool sees_kernel_threads = read_attribute(roots_.procfs / "2/comm") == "kthreadd";
    return Value::Object{{"number", number_},
                         {"shared_with", line ? Value(other_handlers(handler_, line->handlers)) : Value()},
                         {"threaded", sees_kernel_threads || !threads_.empty() ? Value(!threads_.empty()) : Value()},
                         {"other_interrupts", last_excess_ ? Value(others_) : Value()},
                         {"affinity", read_cpus(kAffinityFile)},
                         {"thread_priority", lowest_thread_priority()}};
}

std::vector<std::string> ServedLine::warnings() const {
    std::vector<std::string> found;
    if (wanted_cpu_ && !on_wanted_cpu()) {
        found.push_back(fmt::format(
            "IRQ {0} is not served on CPU {1} alone ({2}), so latency may include a wake-up from another CPU; as root: "
            "echo {1} > /proc/irq/{0}/{3}",
            number_, *wanted_cpu_,
            affinity_refusal_.empty() ? "something has moved it, perhaps irqbalance" : affinity_refusal_,
            kAffinityFile));
    }
    if (const std::optional<int> priority = lowest_thread_priority(); priority && *priority < wanted_priority_) {
        found.push_back(fmt::format(
            "the thread of IRQ {} has priority {}, not the {} that puts it above the sampler; grant CAP_SYS_NICE, or "
            "as root: for thread in {}; do chrt -f -p {} $thread; done",
            number_, *priority, wanted_priority_, fmt::join(threads_, " "), wanted_priority_));
    }
    return found;
}

}  // namespace bc635
