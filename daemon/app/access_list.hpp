// One user's entry in a file's POSIX access list. A call that returns false has set errno.
#pragma once

#include "libbc635/base/file.hpp"

namespace bc635::daemon {

bool names_user(const Path& file, uid_t user);
/// Leaves what others may do as it is. The group's bits of the mode then show the list's mask.
bool add_reader(const Path& file, uid_t user);
bool remove_reader(const Path& file, uid_t user);

}  // namespace bc635::daemon
