#include "libbc635/base/errors.hpp"

#include <system_error>

namespace bc635 {

std::string errno_text(int number) {
    return std::generic_category().message(number);
}

}  // namespace bc635
