#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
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

/// The places of the items, by what the function or member gives for each. Equal ones keep their order.
template <typename Items, typename Function>
std::vector<std::size_t> descending_order(const Items& items, const Function& function) {
    std::vector<std::size_t> order(items.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t place) { return std::invoke(function, items[place]); });
    return order;
}

}  // namespace bc635
