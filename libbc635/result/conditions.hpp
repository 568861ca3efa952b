#pragma once

#include <bc635/value.hpp>

namespace bc635 {

/// The members of nested objects in one list, under keys such as "irq.number".
Value::Object flatten(const Value& object);

/// `irq.other_interrupts` is the one condition that is a count: a source gives its total, each part of a run carries
/// its own share, and merging adds them. Where it is unknown it reads as 0, and adding leaves it unknown.
std::int64_t other_interrupts(const Value& conditions);
void add_other_interrupts(Value& conditions, std::int64_t more);

}  // namespace bc635
