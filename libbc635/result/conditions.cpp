#include "libbc635/result/conditions.hpp"

#include <algorithm>
#include <map>

#include "libbc635/result/condition_table.hpp"

namespace bc635 {
namespace {

using enum Condition::Role;
using condition::kConditions;

bool is_counter(const Condition& condition) {
    return condition.role == kCounter || condition.role == kComparedCounter;
}

/// Does nothing if the object that would hold it is missing, as `irq` is while the card is away.
void put_condition(Value& conditions, std::string_view key, const Value& value) {
    const std::size_t dot = key.find('.');
    if (dot == std::string_view::npos) {
        conditions.set(key, value);
    } else if (Value inner = conditions[key.substr(0, dot)]; inner.is_object()) {
        conditions.set(key.substr(0, dot), inner.set(key.substr(dot + 1), value));
    }
}

/// Unsigned, so that an absurd count from a file cannot overflow.
std::uint64_t count_or_zero(const Value& count) {
    return count.is_integer() ? static_cast<std::uint64_t>(count.as_integer()) : 0;
}

template <typename Change>
void change_known_counters(Value& conditions, const Change& change) {
    for (const Condition& condition : kConditions) {
        if (is_counter(condition) && condition.in(conditions).is_integer()) {
            put_condition(conditions, condition.key, change(condition, count_or_zero(condition.in(conditions))));
        }
    }
}

std::map<std::string, Value> comparable_conditions(const Result& result) {
    const Value::Object flat = flatten(result.conditions);
    std::map<std::string, Value> conditions(flat.begin(), flat.end());
    conditions["source"] = result.source.empty() || result.source == "import" ? Value() : Value(result.source);
    conditions["simulated"] = result.simulated;
    return conditions;
}

}  // namespace

const Value& Condition::in(const Value& conditions) const {
    const std::size_t dot = key.find('.');
    return dot == std::string_view::npos ? conditions[key] : conditions[key.substr(0, dot)][key.substr(dot + 1)];
}

const Condition* find_condition(std::string_view key) {
    const auto* const found = std::ranges::find(kConditions, key, &Condition::key);
    return found == kConditions.end() ? nullptr : found;
}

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

void set_common_or_each(Value& conditions, const char* key, const char* list_key, const Value::Array& each) {
    if (std::ranges::count(each, each.front()) == std::ssize(each)) {
        conditions.set(key, each.front());
    } else {
        conditions.set(key, Value()).set(list_key, each);
    }
}

void merge_conditions(Value& conditions, const Value& later) {
    Value continued = later;
    add_counters(continued, conditions);
    for (const Condition& condition : kConditions) {
        const bool null_is_unknown = condition.role == kIdentityIfKnown || is_counter(condition);
        if (null_is_unknown && condition.in(later).is_null() && !condition.in(conditions).is_null()) {
            put_condition(continued, condition.key, condition.in(conditions));
        }
    }
    conditions.update(continued);
}

void add_counters(Value& conditions, const Value& more) {
    change_known_counters(conditions, [&](const Condition& counter, std::uint64_t count) {
        return count + count_or_zero(counter.in(more));
    });
}

void clear_counters(Value& conditions) {
    change_known_counters(conditions, [](const Condition&, std::uint64_t) { return 0; });
}

void take_counter_shares(Value& conditions, Value& reported) {
    change_known_counters(conditions, [&](const Condition& counter, std::uint64_t total) {
        const std::uint64_t share = total - count_or_zero(reported[counter.key]);
        reported.set(counter.key, total);
        return share;
    });
}

std::vector<ConditionDifference> differing_identity(const Value& baseline, const Value& candidate) {
    std::vector<ConditionDifference> differences;
    for (const Condition& condition : kConditions) {
        const Value& before = condition.in(baseline);
        const Value& after = condition.in(candidate);
        const bool both_known = !before.is_null() && !after.is_null();
        if (before != after && (condition.role == kIdentity || (condition.role == kIdentityIfKnown && both_known))) {
            differences.push_back({std::string(condition.key), before, after});
        }
    }
    return differences;
}

std::vector<ConditionDifference> differing_conditions(const Result& baseline, const Result& candidate) {
    // An import leaves most conditions unknown, and listing them all would bury those that are known to differ.
    const bool has_import = baseline.source == "import" || candidate.source == "import";
    std::map<std::string, Value> before = comparable_conditions(baseline);
    std::map<std::string, Value> after = comparable_conditions(candidate);
    for (const auto& condition : after) {
        before.try_emplace(condition.first);
    }
    std::vector<ConditionDifference> differences;
    for (const auto& [name, value] : before) {
        const Value& other = after[name];
        const Condition* declared = find_condition(name);
        const Condition::Role role = declared != nullptr ? declared->role : kNote;
        const bool unknown = (has_import || role == kIdentityIfKnown) && (value.is_null() || other.is_null());
        if (value != other && role != kCounter && !unknown) {
            differences.push_back({name, value, other});
        }
    }
    return differences;
}

}  // namespace bc635
