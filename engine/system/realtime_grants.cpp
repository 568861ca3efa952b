#include "engine/system/realtime_grants.hpp"

#include <algorithm>

#include "engine/system/realtime.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

RealtimeGrants grant_realtime(const std::vector<const RealtimeThread*>& threads, int wanted_priority,
                              std::optional<std::int64_t> idle_limit_ns, std::vector<std::span<const std::byte>> memory,
                              bool locks_memory) {
    RealtimeGrants grants;
    const Privileges privileges = Privileges::read();
    int priority = wanted_priority;
    for (const RealtimeThread* thread : threads) {
        priority = std::min(priority, thread->priority());
        memory.push_back(thread->stack());
    }
    const auto lowered = std::ranges::find_if(
        threads, [](const RealtimeThread* thread) { return thread->priority() < thread->wanted_priority(); });
    if (lowered != threads.end()) {
        grants.denials.push_back(explain_priority_denial(wanted_priority, (*lowered)->priority(), privileges));
        grants.denied.emplace_back("priority");
    }
    const MemoryLock lock = locks_memory ? lock_memory(memory) : MemoryLock::kNone;
    if (locks_memory && lock != MemoryLock::kAll) {
        grants.denials.push_back(explain_lock_denial(lock, privileges));
        grants.denied.emplace_back("memory_lock");
    }
    if (idle_limit_ns) {
        grants.idle_limit = limit_idle_states(*idle_limit_ns);
        if (!grants.idle_limit) {
            grants.denials.push_back(explain_idle_denial(errno));
            grants.denied.emplace_back("idle_limit");
        }
    }
    grants.conditions = Value::Object{{"policy", priority > 0 ? "fifo" : "other"},
                                      {"priority", priority},
                                      {"memory_locked", lock == MemoryLock::kAll},
                                      {"idle_limit_ns", grants.idle_limit ? idle_limit_ns : std::nullopt}};
    return grants;
}

void require_all_granted(const std::vector<std::string>& denials) {
    if (!denials.empty()) {
        throw environment_error("--strict, and not every condition was granted:\n{}", join(denials, "\n"));
    }
}

}  // namespace bc635
