#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

struct Mapping {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::uint64_t inode = 0;
    bool is_code = false;
    std::string path;
};

/// Of the text of /proc/PID/maps. Only code has its path kept.
std::vector<Mapping> parse_memory_map(std::string_view text);

const Mapping* mapping_at(const std::vector<Mapping>& mappings, std::uint64_t address);

}  // namespace bc635
