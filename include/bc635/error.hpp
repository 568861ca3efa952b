#pragma once

#include <bc635/export.h>

#include <stdexcept>
#include <string>

namespace bc635 {

/// What the library throws. The message names the cause and, where there is one, the fix.
class BC635_API Error : public std::runtime_error {
public:
    /// The values are the programs' exit statuses.
    enum class Kind {
        kBadInput = 2,     ///< Bad usage, or a bad file or request.
        kEnvironment = 3,  ///< No daemon, no permission, no card, a card fault.
    };

    Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

    Kind kind() const noexcept { return kind_; }

private:
    Kind kind_;
};

}  // namespace bc635
