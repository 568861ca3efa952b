#include "engine/system/tracefs_root.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include "libbc635/base/errors.hpp"

namespace bc635 {

Fd open_tracefs() {
    struct statfs mounted {};
    if (statfs(kTracefsMountPoint, &mounted) == 0 && mounted.f_type == TRACEFS_MAGIC) {
        if (Fd root = open_file(kTracefsMountPoint, O_PATH | O_DIRECTORY)) {
            return root;
        }
    }
    const Fd context(fsopen("tracefs", FSOPEN_CLOEXEC));
    if (context && fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0) {
        if (Fd root{fsmount(context.get(), FSMOUNT_CLOEXEC, 0)}) {
            return root;
        }
    }
    if (errno == ENODEV) {
        throw environment_error("this kernel has no tracefs; use one built with CONFIG_FTRACE");
    }
    throw environment_error(
        "tracefs is not mounted at {}, and this process may not mount it: {}. Run as root with CAP_SYS_ADMIN, or mount "
        "it",
        kTracefsMountPoint, errno_text());
}

}  // namespace bc635
