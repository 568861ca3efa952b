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

}  // namespace bc635
