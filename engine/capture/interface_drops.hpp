#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace bc635 {

/// Received packets that an interface or its driver lost before any capture could see them.
class InterfaceDrops {
public:
    /// Takes the text of /proc/net/dev, and returns the rise since the last call: 0 for an interface that is new.
    std::uint64_t more(std::string_view table, std::string_view interface);

private:
    std::map<std::string, std::uint64_t> counts_;
};

}  // namespace bc635
