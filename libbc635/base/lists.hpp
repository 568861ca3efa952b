#pragma once

#include <functional>
#include <type_traits>
#include <vector>

namespace bc635 {

/// What the function, or the member, gives for each item. `mapped<Value>` makes a JSON array.
template <typename Element = void, typename Items, typename Function>
auto mapped(const Items& items, const Function& function) {
    using Given = std::decay_t<std::invoke_result_t<Function, const typename Items::value_type&>>;
    std::vector<std::conditional_t<std::is_void_v<Element>, Given, Element>> results;
    results.reserve(items.size());
    for (const auto& item : items) {
        results.emplace_back(std::invoke(function, item));
    }
    return results;
}

}  // namespace bc635
