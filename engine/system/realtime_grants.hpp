#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/system/realtime_thread.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// What a set of measuring threads was really granted. The idle-state limit holds while this lives.
struct RealtimeGrants {
    Value conditions = Value::Object{};
    std::vector<std::string> denied;   ///< Of priority, memory_lock and idle_limit.
    std::vector<std::string> denials;  ///< Why, and how to grant each.
    Fd idle_limit;
};

/// Call it when the threads exist and before they start. It locks their stacks and `memory`, if `locks_memory`.
/// `wanted_priority` is the highest that any of them wants, and the conditions have the lowest that was granted.
RealtimeGrants grant_realtime(const std::vector<const RealtimeThread*>& threads, int wanted_priority,
                              std::optional<std::int64_t> idle_limit_ns, std::vector<std::span<const std::byte>> memory,
                              bool locks_memory = true);

/// For --strict: throws Error, listing the denials, if there are any.
void require_all_granted(const std::vector<std::string>& denials);

}  // namespace bc635
