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
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
    const char* message =
        lacks_memory ? "there is not enough memory; raise the limit on it, or free some" : failure.what();
    for (const std::string_view line : split(message, '\n')) {
        write_all(STDERR_FILENO, fmt::format("{}{}\n", prefix, printable(line)));
    }
    const auto* error = dynamic_cast<const Error*>(&failure);
    return static_cast<int>(error != nullptr ? error->kind() : Error::Kind::kEnvironment);
}

}  // namespace bc635
