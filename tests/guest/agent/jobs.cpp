#include "tests/guest/agent/jobs.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "libbc635/base/errors.hpp"

namespace bc635::guest {
namespace {

Fd output_file() {
    Fd file(memfd_create("output", MFD_CLOEXEC));
    if (!file || fcntl(file.get(), F_SETFL, O_APPEND) != 0) {
        throw environment_error("cannot make a file for the output: {}", errno_text());
    }
    return file;
}

std::string contents(const Fd& file) {
    struct stat status {};
    fstat(file.get(), &status);
    std::string text(static_cast<std::size_t>(status.st_size), '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0)));
    return text;
}

}  // namespace

pid_t Jobs::start(const std::string& command) {
    Job job{output_file(), output_file()};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, job.out.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, job.err.get(), STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    std::array<std::string, 3> words{"sh", "-c", command};
    const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
    pid_t pid = 0;
    const int error = posix_spawn(&pid, "/bin/sh", &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw environment_error("cannot start the shell: {}", errno_text(error));
    }
    jobs_.emplace(pid, std::move(job));
    return pid;
}

Reply Jobs::wait(pid_t pid, int timeout_ms) {
    const Job& job = find(pid);
    const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    pollfd end{process.get(), POLLIN, 0};
    poll(&end, 1, timeout_ms);

    int status = 0;
    const bool ended = waitpid(pid, &status, WNOHANG) == pid;
    Reply reply{"running", contents(job.out), contents(job.err)};
    if (ended) {
        reply.word = std::to_string(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
        jobs_.erase(pid);
    }
    return reply;
}

void Jobs::signal(pid_t pid, int number) const {
    if (!jobs_.contains(pid) || kill(-pid, number) != 0) {
        throw environment_error("cannot send signal {} to job {}", number, pid);
    }
}

const Jobs::Job& Jobs::find(pid_t pid) const {
    const auto found = jobs_.find(pid);
    if (found == jobs_.end()) {
        throw bad_input("there is no job {}", pid);
    }
    return found->second;
}

}  // namespace bc635::guest
