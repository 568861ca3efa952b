#pragma once

#include <sys/stat.h>

#include <bc635/value.hpp>

#include <functional>
#include <optional>
#include <set>

#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// What root has changed for the service's user, and how to undo it. One process has the list at a time.
/// What cannot be lent or put back is logged.
class Loans {
public:
    enum class Which {
        kAll,
        kNew,       ///< Those that this object made.
        kUnwanted,  ///< Those that this object was not asked for.
    };

    /// Throws Error without root.
    explicit Loans(uid_t borrower = 0);

    /// A file of the kernel's, in /dev, /proc or /sys.
    void lend_file(const Path& file);
    /// The same, by an entry in its access list, since an owner could give itself write access.
    void lend_for_reading(const Path& file);
    /// Writes 1 to a file in sysfs, and 0 when it is taken back, if it was off. Neither if that cannot be told.
    void switch_on(const Path& file, const std::function<std::optional<bool>()>& is_on);
    /// Its folder may be another user's, so no link is followed. It also gets the second name.
    void lend_socket(const Path& socket, const Path& second_name);
    /// Makes the instance, and lends only the files that the tracer uses.
    void lend_trace_instance(const Path& instance);
    /// An empty file, which tells the lender of perf events what it may give out.
    void lend_mark(const Path& mark);

    /// If the daemon did not end by itself, an IRQ's affinity is put back too.
    void take_back(Which which, bool daemon_was_killed = false);

private:
    bool note(const Path& path, Value loan);
    void change(const Path& path, const Path& handle, uid_t owner, mode_t added_mode);

    uid_t borrower_;
    Fd list_;
    Value::Array loans_;
    std::size_t older_ = 0;
    std::set<Path> wanted_;
};

}  // namespace bc635::daemon
