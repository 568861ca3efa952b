#pragma once

#include <bc635/value.hpp>

namespace bc635 {

/// The members of nested objects in one list, under keys such as "irq.number".
Value::Object flatten(const Value& object);

}  // namespace bc635
