#pragma once

#include <set>

#include "daemon/service/router.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/loop/wire.hpp"

namespace bc635::daemon {

/// A program that offers a loop. Its name and timing have been checked; what is in its memory has not.
struct Program {
    Fd socket;
    Fd process;  ///< A pidfd, if one can be had, since a child may keep the socket open.
    Peer peer;
    loops::Hello hello;
    loops::Mapping memory;

    std::string loop_name() const { return hello.name.data(); }
    /// 0, or the error number of a refusal.
    void answer(std::int32_t error_number) const noexcept;
    /// Whether it has shut its socket, or ended.
    bool has_left() const noexcept;
    /// The ID by which this daemon knows a thread of the program's; 0 if it cannot tell.
    int thread_here(int own_id) const;
    /// Where its loop is likely to run: the CPUs that it may use, or one of them if they are more than `most`.
    std::set<int> likely_cpus(std::size_t most) const;
};

}  // namespace bc635::daemon
