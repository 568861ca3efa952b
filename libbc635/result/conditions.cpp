#include "libbc635/result/conditions.hpp"

namespace bc635 {

Value::Object flatten(const Value& object) {
    Value::Object flat;
    for (const auto& [key, value] : object.members()) {
        if (!value.is_object()) {
            flat.emplace_back(key, value);
            continue;
        }
        for (auto& [inner_key, inner_value] : flatten(value)) {
            flat.emplace_back(std::string(key).append(".").append(inner_key), std::move(inner_value));
        }
    }
    return flat;
}

std::int64_t other_interrupts(const Value& conditions) {
    const Value& count = conditions["irq"]["other_interrupts"];
    return count.is_integer() ? count.as_integer() : 0;
}

void add_other_interrupts(Value& conditions, std::int64_t more) {
    if (conditions["irq"]["other_interrupts"].is_integer()) {
        // Unsigned, so that an absurd count from a file cannot overflow.
        const std::uint64_t sum = static_cast<std::uint64_t>(other_interrupts(conditions)) + more;
        conditions.set("irq", Value(conditions["irq"]).set("other_interrupts", sum));
    }
}

}  // namespace bc635
