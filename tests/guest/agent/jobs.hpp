// Shell commands and their output.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "libbc635/base/file.hpp"

namespace bc635::guest {

struct Reply {
    std::string word;
    std::string out;
    std::string err;
};

/// Each call throws Error if it fails.
class Jobs {
public:
    pid_t start(const std::string& command);

    /// The word is "running", the exit status, or minus the signal. A job that has ended is forgotten.
    Reply wait(pid_t pid, int timeout_ms);

    /// To the job's whole process group.
    void signal(pid_t pid, int number) const;

private:
    struct Job {
        Fd out;
        Fd err;
    };

    std::map<pid_t, Job> jobs_;

    [[nodiscard]] const Job& find(pid_t pid) const;
};

}  // namespace bc635::guest
