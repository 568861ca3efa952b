#include "daemon/incidents/incident_command.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "daemon/log/log.hpp"
#include "engine/system/shell.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::daemon {
namespace {

constexpr std::int64_t kCommandPollNs = 20 * kMillisecond;

/// Returns 0 or an error number.
int spawn_apart(const std::string& command, std::vector<std::string> facts, pid_t& shell) {
    std::vector<char*> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (!std::string_view(*entry).starts_with("BC635_INCIDENT_")) {
            environment.push_back(*entry);
        }
    }
    for (std::string& fact : facts) {
        environment.push_back(fact.data());
    }
    environment.push_back(nullptr);

    // The service's capabilities would pass to the command. The daemon itself keeps them.
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    return spawn_shell(command, ShellPlace::kApart, shell, environment.data());
}

}  // namespace

IncidentCommand::~IncidentCommand() {
    if (group_ != 0) {
        kill(-group_, SIGKILL);
    }
}

void IncidentCommand::run(std::string command, std::vector<std::string> facts) {
    if (waiting_.size() == kMostWaiting) {
        fail(fmt::format("was not run, since {} others wait", kMostWaiting));
        return;
    }
    // Not from here: in the middle of a reload, this thread may be on any CPU.
    if (!busy()) {
        polling_.every(kCommandPollNs, [this] { poll(); });
    }
    waiting_.push_back({std::move(command), std::move(facts)});
}

void IncidentCommand::poll() {
    if (group_ != 0) {
        watch_running();
    }
    if (group_ == 0 && !waiting_.empty()) {
        Call call = std::move(waiting_.front());
        waiting_.pop_front();
        pid_t shell = 0;
        if (const int error = spawn_apart(call.command, std::move(call.facts), shell); error != 0) {
            fail("could not start: " + errno_text(error));
        } else {
            group_ = shell;
            shell_runs_ = true;
            deadline_ns_ = now_ns(CLOCK_MONOTONIC) + patience_ns_;
        }
    }
    if (!busy()) {
        polling_.cancel();
    }
}

/// It runs for as long as anything that it started does, so that what it puts in the background cannot pile up.
void IncidentCommand::watch_running() {
    if (int status = 0; shell_runs_ && waitpid(group_, &status, WNOHANG) != 0) {
        shell_runs_ = false;
        if (status != 0 && deadline_ns_) {
            fail("ended " + describe_exit(status));
        }
    }
    if (!shell_runs_ && (!deadline_ns_ || kill(-group_, 0) != 0)) {
        group_ = 0;
    } else if (deadline_ns_ && now_ns(CLOCK_MONOTONIC) >= *deadline_ns_) {
        kill(-group_, SIGKILL);
        deadline_ns_.reset();
        fail("was killed after " + format_duration(patience_ns_));
    }
}

void IncidentCommand::finish() {
    for (std::int64_t waited_ns = 0; busy() && waited_ns < kSecond; waited_ns += kCommandPollNs) {
        usleep(kCommandPollNs / kMicrosecond);
        poll();
    }
    if (busy()) {
        fail("is cut short, since the daemon stops");
    }
}

void IncidentCommand::fail(std::string_view how) {
    ++failures_;
    log(LogLevel::kError, "the command of on_incident {}", how);
}

}  // namespace bc635::daemon
