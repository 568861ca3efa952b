#include "engine/trace/decoder.hpp"

#include <algorithm>
#include <array>
#include <cstring>

extern "C" {
#include <event-parse.h>
}

namespace bc635 {
namespace {

/// Names are never dropped, and a machine can make up new ones without end.
constexpr std::size_t kMostTraceNames = 50'000;
constexpr std::int64_t kSleepingStates = 0xff;
constexpr std::int64_t kStoppedStates = 0x0c;  // T and t
constexpr std::int64_t kNeedResched = 0x04;
constexpr std::int64_t kInIrqOrNmi = 0x48;
constexpr std::int64_t kInSoftirq = 0x10;

template <typename Integer>
std::int64_t integer_at(std::span<const char> record, std::size_t offset) {
    Integer value = -1;
    if (offset + sizeof value <= record.size()) {
        std::memcpy(&value, record.data() + offset, sizeof value);
    }
    return value;
}

std::int64_t integer_of(const tep_format_field* field, std::span<const char> record) {
    if (field == nullptr) {
        return -1;
    }
    return field->size == sizeof(std::int64_t) ? integer_at<std::int64_t>(record, field->offset)
                                               : integer_at<std::int32_t>(record, field->offset);
}

std::uint64_t address_of(const tep_format_field* field, std::span<const char> record) {
    return field == nullptr ? 0 : integer_of(field, record);
}

std::span<const char> bytes_of(const tep_format_field* field, std::span<const char> record) {
    if (field == nullptr) {
        return {};
    }
    std::size_t offset = field->offset;
    std::size_t size = field->size;
    if ((field->flags & TEP_FIELD_IS_DYNAMIC) != 0) {
        const auto place = static_cast<std::uint32_t>(integer_of(field, record));
        offset = (place & 0xffff) + ((field->flags & TEP_FIELD_IS_RELATIVE) != 0 ? offset + size : 0);
        size = place >> 16;
    }
    const auto rest = record.subspan(std::min(offset, record.size()));
    return rest.first(std::min(size, rest.size()));
}

std::string_view softirq_name(std::int64_t vector) {
    constexpr std::array<std::string_view, 10> kNames{"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                                      "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    return vector >= 0 && vector < std::ssize(kNames) ? kNames[vector] : "unknown";
}

}  // namespace

std::vector<Tracepoint> known_tracepoints() {
    using Type = TraceEvent::Type;
    std::vector<Tracepoint> all{
        {"sched", "sched_switch", Type::kSwitch, "next_pid", "prev_comm"},
        {"sched", "sched_waking", Type::kWaking, "pid"},
        {"irq", "irq_handler_entry", Type::kIrqEntry, "irq", "name"},
        {"irq", "irq_handler_exit", Type::kIrqExit, "irq"},
        {"irq", "softirq_entry", Type::kSoftirqEntry, "vec"},
        {"irq", "softirq_exit", Type::kSoftirqExit},
        {"nmi", "nmi_handler", Type::kNmi, "delta_ns"},
        {"power", "cpu_idle", Type::kIdle, "state"},
        {"timer", "hrtimer_start", Type::kTimerStart, "mode", nullptr, {}, "function", "softexpires"},
        {"timer", "hrtimer_expire_entry", Type::kTimerExpiry, nullptr, nullptr, {}, "function", "now"},
        {"timer", "timer_expire_entry", Type::kTimerExpiry, nullptr, nullptr, {}, "function"},
        {"timer", "hrtimer_expire_exit", Type::kCallbackEnd},
        {"timer", "timer_expire_exit", Type::kCallbackEnd},
        {"irq", "softirq_raise", Type::kSoftirqRaise, "vec"},
        {"workqueue", "workqueue_execute_start", Type::kWorkStart, nullptr, nullptr, {}, "function"},
        {"workqueue", "workqueue_execute_end", Type::kWorkEnd},
        {"ipi", "ipi_send_cpu", Type::kIpiSend, "cpu", nullptr, {}, "callback"},
        {"ipi", "ipi_send_cpumask", Type::kIpiSend, nullptr, nullptr, {}, "callback"},
        {"csd", "csd_function_entry", Type::kIpiCall, nullptr, nullptr, {}, "func"},
        {"csd", "csd_function_exit", Type::kCallbackEnd},
        {"tlb", "tlb_flush", Type::kTlbFlush, "reason"},
    };
    for (const auto& [vector, name] : kX86Vectors) {
        all.push_back({"irq_vectors", std::string(vector) + "_entry", Type::kIrqEntry, nullptr, nullptr, name});
        all.push_back({"irq_vectors", std::string(vector) + "_exit", Type::kIrqExit, nullptr, nullptr, name});
    }
    return all;
}

TraceDecoder::TraceDecoder(std::map<int, std::string_view> irq_names)
    : formats_(tep_alloc(), tep_free), irq_names_(std::move(irq_names)) {
    tep_set_long_size(formats_.get(), sizeof(long));
}

bool TraceDecoder::learn(const Tracepoint& tracepoint, const std::string& format) {
    // Only the fields matter, and a newer kernel's way of printing them may be beyond the library.
    const std::string fields = format.substr(0, format.find("print fmt:")) + "print fmt: \"\"\n";
    tep_event* event = nullptr;
    if (tep_parse_format(formats_.get(), &event, fields.data(), fields.size(), tracepoint.system.c_str()) != 0) {
        return false;
    }
    bool complete = true;
    const auto field = [&](const char* name) -> Field {
        const Field found = name == nullptr ? nullptr : tep_find_any_field(event, name);
        complete = complete && (name == nullptr || found != nullptr);
        return found;
    };
    const bool is_switch = tracepoint.type == TraceEvent::Type::kSwitch;
    const bool is_to_many = tracepoint.type == TraceEvent::Type::kIpiSend && tracepoint.number_field == nullptr;
    const Layout layout{.type = tracepoint.type,
                        .fixed_name = tracepoint.fixed_name,
                        .pid = field("common_pid"),
                        .number = field(tracepoint.number_field),
                        .name = field(tracepoint.name_field),
                        .next_name = field(is_switch ? "next_comm" : nullptr),
                        .state = field(is_switch ? "prev_state" : nullptr),
                        .priority = field(is_switch ? "prev_prio" : nullptr),
                        .next_priority = field(is_switch ? "next_prio" : nullptr),
                        .flags = tep_find_any_field(event, "common_flags"),
                        .function = field(tracepoint.function_field),
                        .timer = field(tracepoint.timer_time_field != nullptr ? "hrtimer" : nullptr),
                        .timer_time = field(tracepoint.timer_time_field),
                        .cpus = field(is_to_many ? "cpumask" : nullptr)};
    return complete && layouts_.emplace(event->id, layout).second;
}

std::string_view TraceDecoder::text_of(Field field, std::span<const char> record) {
    if (field == nullptr) {
        return {};
    }
    const std::span<const char> bytes = bytes_of(field, record);
    std::string_view text(bytes.data(), bytes.size());
    text = text.substr(0, text.find('\0'));
    if (const auto known = names_.find(text); known != names_.end()) {
        return *known;
    }
    return names_.size() < kMostTraceNames ? std::string_view(*names_.emplace(text).first) : std::string_view();
}

std::optional<TraceRecord> TraceDecoder::decode(std::span<const char> record, std::int64_t time_ns) {
    const auto found = layouts_.find(static_cast<std::uint16_t>(integer_at<std::int16_t>(record, 0)));
    if (found == layouts_.end()) {
        return std::nullopt;
    }
    const Layout& layout = found->second;
    const std::int64_t state = integer_of(layout.state, record);
    const std::int64_t flags = layout.flags == nullptr ? -1 : integer_at<std::uint8_t>(record, layout.flags->offset);
    TraceEvent event{.time_ns = time_ns,
                     .type = layout.type,
                     .pid = static_cast<int>(integer_of(layout.pid, record)),
                     .number = integer_of(layout.number, record),
                     .name = layout.name == nullptr ? layout.fixed_name : text_of(layout.name, record),
                     .next_name = text_of(layout.next_name, record),
                     .preempted = (state & kSleepingStates) == 0,
                     .stopped = state > 0 && (state & kStoppedStates) != 0,
                     .priority = static_cast<std::int16_t>(integer_of(layout.priority, record)),
                     .next_priority = static_cast<std::int16_t>(integer_of(layout.next_priority, record)),
                     .may_stay = (flags & kNeedResched) == 0};
    if (event.type == TraceEvent::Type::kSoftirqEntry) {
        event.name = softirq_name(event.number);
    }
    if (event.type == TraceEvent::Type::kIrqEntry || event.type == TraceEvent::Type::kIrqExit) {
        const auto own = irq_names_.find(static_cast<int>(event.number));
        event.name = own == irq_names_.end() ? event.name : own->second;
    }
    if (event.type == TraceEvent::Type::kIdle && event.number < 0) {
        return std::nullopt;  // It leaves the idle state.
    }
    return TraceRecord{.event = event,
                       .level = (flags & kInIrqOrNmi) != 0  ? TraceLevel::kIrq
                                : (flags & kInSoftirq) != 0 ? TraceLevel::kSoftirq
                                                            : TraceLevel::kTask,
                       .function = address_of(layout.function, record),
                       .timer = address_of(layout.timer, record),
                       .timer_ns = integer_of(layout.timer_time, record),
                       .cpus = bytes_of(layout.cpus, record)};
}

}  // namespace bc635
