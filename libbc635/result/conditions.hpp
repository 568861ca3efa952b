// The one table of conditions, and what follows from it: a run's identity, merging, differences and the text.
#pragma once

#include <bc635/result.hpp>
#include <bc635/value.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

struct Condition {
    /// A kList is text such as "0,2-3", and is empty for none.
    enum class Type { kText, kList, kNames, kFlag, kNumber, kDuration };
    enum class Role {
        kIdentity,         ///< Stays the same throughout a run. Null is a value like any other, such as "off".
        kIdentityIfKnown,  ///< The same, but null means unknown: this user cannot read it, or an old file lacks it.
        kCounter,          ///< Each part of a run carries its own share, and merging adds them. Null is unknown.
        kComparedCounter,  ///< A counter that also tells two set-ups apart.
        kNote,             ///< The latest holds. So it does for a key that is not in the table.
    };

    std::string_view key;  ///< With a dot for a member of an object: "irq.number".
    Type type;
    Role role;
    std::string_view text;        ///< Its name for people.
    std::string_view usual = {};  ///< The JSON of a value that a result's header need not mention.

    const Value& in(const Value& conditions) const;
};

/// Null if the key is not in the table.
const Condition* find_condition(std::string_view key);

/// The members of nested objects in one list, under keys such as "irq.number".
Value::Object flatten(const Value& object);

/// Sets what all threads have in common. Where they differ, `key` is null, and a list takes its place.
void set_common_or_each(Value& conditions, const char* key, const char* list_key, const Value::Array& each);

/// Continues a run's conditions with those of a later part. What that part does not know stays as it was.
void merge_conditions(Value& conditions, const Value& later);

/// Each changes only the counters that are known in `conditions`.
void add_counters(Value& conditions, const Value& more);
void clear_counters(Value& conditions);
/// Turns running totals into the shares that have not been reported yet, and notes them as reported.
void take_counter_shares(Value& conditions, Value& reported);

struct ConditionDifference {
    std::string name;
    Value baseline;
    Value candidate;
};

/// The conditions that forbid counting both as one run, in the table's order.
std::vector<ConditionDifference> differing_identity(const Value& baseline, const Value& candidate);
/// What `compare` lists, by name: `source` and `simulated` too, but no mere counter.
std::vector<ConditionDifference> differing_conditions(const Result& baseline, const Result& candidate);

}  // namespace bc635
