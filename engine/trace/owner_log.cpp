#include "engine/trace/owner_log.hpp"

#include <algorithm>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// Of each list. The kernel's buffer holds fewer.
constexpr std::size_t kMostOwnerEntries = 65'536;
constexpr std::size_t kMostSendsKept = 8192;
constexpr std::size_t kMostRaisers = 4;
constexpr std::int64_t kPinnedOrHardMode = 0x02 | 0x08;
/// A timer that expires later than this after the time that we saw it armed for was armed again on another CPU.
constexpr std::int64_t kLatestExpiryNs = 100 * kMillisecond;
/// Up to this long between two callbacks is the kernel's work for them, which for thousands is most of their time.
constexpr std::int64_t kLongestStepToNextNs = 2 * kMicrosecond;

/// Such as kworker/1:2. Others may go on with their work on another CPU, where its end is not seen.
bool is_bound_kworker(std::string_view name) {
    constexpr std::string_view kPrefix = "kworker/";
    return name.starts_with(kPrefix) && name.size() > kPrefix.size() && is_digit(name[kPrefix.size()]);
}

/// The mask is an array of the machine's longs.
bool mask_has_cpu(std::span<const char> mask, std::size_t cpu) {
    constexpr std::size_t kBits = 8 * sizeof(unsigned long);
    unsigned long word = 0;
    const std::size_t offset = cpu / kBits * sizeof word;
    if (offset + sizeof word <= mask.size()) {
        std::copy_n(mask.data() + offset, sizeof word, reinterpret_cast<char*>(&word));
    }
    return (word >> cpu % kBits & 1) != 0;
}

template <typename Entry>
void push_bounded(std::deque<Entry>& list, const Entry& entry) {
    if (list.size() == kMostOwnerEntries) {
        list.pop_front();
    }
    list.push_back(entry);
}

}  // namespace

void OwnerLog::see(const TraceRecord& record) {
    using Type = TraceEvent::Type;
    const TraceEvent& event = record.event;
    const bool in_irq = record.level == TraceLevel::kIrq;
    switch (event.type) {
        case Type::kResume:
            see_loss(event.time_ns);
            break;
        case Type::kSwitch:
            see_switch(event);
            break;
        case Type::kIrqEntry:
        case Type::kIrqExit:
            see_handler(TraceLevel::kIrq, event.type == Type::kIrqEntry ? event.name : "", event.time_ns);
            break;
        case Type::kSoftirqEntry:
            see_softirq_entry(event);
            break;
        case Type::kSoftirqExit:
            see_handler(TraceLevel::kSoftirq, "", event.time_ns);
            break;
        case Type::kTimerStart:
            see_timer_start(record);
            break;
        case Type::kTimerExpiry:
            see_timer_expiry(record);
            break;
        case Type::kSoftirqRaise:
            see_raise(record);
            break;
        case Type::kWorkStart:
            works_[event.pid] = record.function;
            begin_callback(TraceLevel::kTask, {.start_ns = event.time_ns, .function = record.function});
            break;
        case Type::kWorkEnd:
            works_.erase(event.pid);
            end_callback(TraceLevel::kTask, event.time_ns);
            break;
        case Type::kIpiSend:
            see_send(record);
            break;
        case Type::kIpiCall:
            if (in_irq) {
                begin_callback(record.level, {event.time_ns, kUnbounded, Callback::Kind::kRemoteCall, record.function});
            }
            break;
        case Type::kTlbFlush:
            if (event.number == kTlbShootsDown) {
                add_send(record, IpiSend::Kind::kTlbShootdown, -1);
            } else if (event.number == kTlbShotDown && in_irq) {
                // This event follows the flush.
                begin_callback(record.level, {.start_ns = last_ns_, .kind = Callback::Kind::kTlbShootdown});
            }
            break;
        case Type::kCallbackEnd:
            if (record.level != TraceLevel::kTask) {
                end_callback(record.level, event.time_ns);
            }
            break;
        default:
            break;
    }
    last_ns_ = event.time_ns;
}

void OwnerLog::forget_before(std::int64_t time_ns) {
    for (std::deque<Callback>& list : callbacks_) {
        list.erase(list.begin(), std::ranges::lower_bound(list, time_ns, {}, &Callback::end_ns));
    }
    origins_.erase(origins_.begin(), std::ranges::lower_bound(origins_, time_ns, {}, &SoftirqOrigin::entry_ns));
}

void OwnerLog::begin_callback(TraceLevel level, const Callback& callback) {
    std::deque<Callback>& list = callbacks_[static_cast<int>(level)];
    if (!list.empty() && list.back().end_ns >= callback.start_ns - kLongestStepToNextNs &&
        (list.back().end_ns > callback.start_ns || expiring_[static_cast<int>(level)] != 0)) {
        list.back().end_ns = callback.start_ns;
    }
    expiring_[static_cast<int>(level)] = 0;
    push_bounded(list, callback);
}

void OwnerLog::end_callback(TraceLevel level, std::int64_t time_ns) {
    if (std::deque<Callback>& list = callbacks_[static_cast<int>(level)]; !list.empty()) {
        list.back().end_ns = std::min(list.back().end_ns, time_ns);
    }
}

void OwnerLog::see_loss(std::int64_t time_ns) {
    for (const TraceLevel level : {TraceLevel::kTask, TraceLevel::kSoftirq, TraceLevel::kIrq}) {
        see_handler(level, "", last_ns_);
    }
    armed_.clear();
    raised_.clear();
    works_.clear();
    sends_whole_since_ns_ = time_ns;
}

void OwnerLog::see_switch(const TraceEvent& event) {
    end_callback(TraceLevel::kTask, event.time_ns);
    see_handler(TraceLevel::kSoftirq, "", event.time_ns);  // PREEMPT_RT can preempt one.
    if (!is_bound_kworker(event.name)) {
        works_.erase(event.pid);
    }
    if (const auto work = works_.find(static_cast<int>(event.number)); work != works_.end()) {
        begin_callback(TraceLevel::kTask, {.start_ns = event.time_ns, .function = work->second});
    }
}

void OwnerLog::see_handler(TraceLevel level, std::string_view name, std::int64_t time_ns) {
    end_callback(level, time_ns);
    expiring_[static_cast<int>(level)] = 0;
    handlers_[static_cast<int>(level)] = name;
}

void OwnerLog::see_timer_start(const TraceRecord& record) {
    if (record.level == TraceLevel::kTask) {
        if (armed_.size() == kMostOwnerEntries) {
            armed_.clear();
        }
        const bool kernels_own = (record.event.number & kPinnedOrHardMode) != 0;
        armed_[record.timer] = {record.function, record.timer_ns, record.event.pid, kernels_own};
    } else if (const auto known = armed_.find(record.timer); known != armed_.end()) {
        // One that starts itself again keeps its owner.
        known->second.due_ns = record.timer == expiring_[static_cast<int>(record.level)] ? record.timer_ns : kUnbounded;
    }
}

void OwnerLog::see_timer_expiry(const TraceRecord& record) {
    if (record.level == TraceLevel::kTask) {
        return;
    }
    Callback callback{record.event.time_ns, kUnbounded, Callback::Kind::kTimer, record.function};
    if (const auto known = armed_.find(record.timer); known != armed_.end()) {
        Arming& arming = known->second;
        if (arming.function == record.function && arming.due_ns <= record.timer_ns &&
            arming.due_ns >= record.timer_ns - kLatestExpiryNs) {
            callback.armer = arming.pid;
            callback.kernels_own = arming.kernels_own;
            arming.due_ns = kUnbounded;
        } else {
            armed_.erase(known);
        }
    }
    begin_callback(record.level, callback);
    expiring_[static_cast<int>(record.level)] = record.timer;
}

void OwnerLog::see_raise(const TraceRecord& record) {
    const SoftirqOrigin origin{.level = record.level,
                               .handler = handlers_[static_cast<int>(record.level)],
                               .pid = record.level == TraceLevel::kTask ? record.event.pid : -1};
    std::vector<SoftirqOrigin>& known = raised_[record.event.number];
    if (known.size() < kMostRaisers && std::ranges::count(known, origin) == 0) {
        known.push_back(origin);
    }
}

void OwnerLog::see_softirq_entry(const TraceEvent& event) {
    see_handler(TraceLevel::kSoftirq, event.name, event.time_ns);
    for (SoftirqOrigin& origin : raised_[event.number]) {
        origin.entry_ns = event.time_ns;
        push_bounded(origins_, origin);
    }
    raised_[event.number].clear();
}

/// What a CPU sends to itself is IRQ work.
void OwnerLog::see_send(const TraceRecord& record) {
    for (const int target : targets_) {
        if (target != cpu_ && (target == record.event.number || mask_has_cpu(record.cpus, target))) {
            add_send(record, record.function == 0 ? IpiSend::Kind::kReschedule : IpiSend::Kind::kCall, target);
        }
    }
}

void OwnerLog::add_send(const TraceRecord& record, IpiSend::Kind kind, int target) {
    if (sends_.size() == kMostSendsKept) {
        sends_whole_since_ns_ = std::max(sends_whole_since_ns_, sends_.front().time_ns + 1);
        sends_.pop_front();
    }
    sends_.push_back({record.event.time_ns, kind, target, record.level == TraceLevel::kTask ? record.event.pid : -1});
}

}  // namespace bc635
