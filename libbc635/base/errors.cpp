#include "libbc635/base/errors.hpp"

#include <unistd.h>

#include <system_error>

#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

std::string errno_text(int number) {
    return std::generic_category().message(number);
}

int report_failure(std::string_view prefix, const std::exception& failure) {
    for (const std::string_view line : split(failure.what(), '\n')) {
        write_all(STDERR_FILENO, fmt::format("{}{}\n", prefix, printable(line)));
    }
    const auto* error = dynamic_cast<const Error*>(&failure);
    return static_cast<int>(error != nullptr ? error->kind() : Error::Kind::kEnvironment);
}

}  // namespace bc635
