#include "engine/capture/interface_drops.hpp"

#include <algorithm>

#include "engine/capture/options.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

std::uint64_t InterfaceDrops::more(std::string_view table, std::string_view interface) {
    // The first is the sum of rx_dropped and rx_missed_errors.
    constexpr std::size_t kDropColumn = 3;
    constexpr std::size_t kFifoColumn = 4;
    std::map<std::string, std::uint64_t> counts;
    std::uint64_t rise = 0;
    for (const std::string_view line : split(table, '\n')) {
        const std::string name(trim(line.substr(0, line.find(':'))));
        const std::vector<std::string_view> columns = words(line.substr(line.find(':') + 1));
        if (columns.size() > kFifoColumn && (name == interface || interface == kEveryInterface)) {
            const std::uint64_t dropped = to_integer(columns[kDropColumn]).value_or(0);
            const std::uint64_t count = dropped + to_integer(columns[kFifoColumn]).value_or(0);
            counts[name] = count;
            // A driver that is reset may count from zero again.
            rise += count - std::min(count, counts_.try_emplace(name, count).first->second);
        }
    }
    counts_ = std::move(counts);
    return rise;
}

}  // namespace bc635
