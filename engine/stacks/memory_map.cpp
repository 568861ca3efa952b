#include "engine/stacks/memory_map.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "libbc635/base/text.hpp"

namespace bc635 {

std::vector<Mapping> parse_memory_map(std::string_view text) {
    std::vector<Mapping> mappings;
    for (const std::string_view piece : split(text, '\n')) {
        const std::string line(piece);
        Mapping one;
        char executable = 0;
        int path_at = 0;
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote these numbers.
        if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %*s %" SCNu64 " %n", &one.start,
                        &one.end, &executable, &one.offset, &one.inode, &path_at) == 5) {
            one.is_code = executable == 'x';
            one.path = one.is_code ? line.substr(path_at) : "";
            mappings.push_back(std::move(one));
        }
    }
    return mappings;
}

const Mapping* mapping_at(const std::vector<Mapping>& mappings, std::uint64_t address) {
    const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
    return found != mappings.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace bc635
