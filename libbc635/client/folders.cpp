#include "libbc635/client/folders.hpp"

#include <unistd.h>

#include <cstdlib>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr const char* kServiceRunFolder = "/run/bc635";
constexpr const char* kServiceStateFolder = "/var/lib/bc635";

Path from_environment(const char* name) {
    const char* value = secure_getenv(name);
    return value == nullptr ? Path() : Path(value);
}

Path given_or(const Path& given, const char* variable) {
    return given.empty() ? from_environment(variable) : given;
}

Path user_state_folder() {
    if (const Path base = from_environment("XDG_STATE_HOME"); base.is_absolute()) {
        return base / "bc635";
    }
    const Path home = from_environment("HOME");
    return home.is_absolute() ? home / ".local/state/bc635" : Path();
}

/// Without a login session there is no runtime folder. /tmp is no substitute, as others could plant a socket there.
Path user_run_folder() {
    if (const Path base = from_environment("XDG_RUNTIME_DIR"); base.is_absolute()) {
        return base / "bc635";
    }
    const Path state = user_state_folder();
    return state.empty() ? state : state / "run";
}

Path daemon_folder(const Path& chosen, const char* service, const Path& user, std::string_view flag) {
    if (!chosen.empty()) {
        return chosen;
    }
    if (geteuid() == 0) {
        return service;
    }
    if (user.empty()) {
        throw environment_error("HOME is not set, so there is no default folder; give {}", flag);
    }
    return user;
}

std::vector<Path> folders_to_try(const Path& chosen, const Path& user, const char* service) {
    if (!chosen.empty()) {
        return {chosen};
    }
    return user.empty() || geteuid() == 0 ? std::vector<Path>{service} : std::vector<Path>{user, service};
}

}  // namespace

Folders daemon_folders(const Folders& given) {
    return {daemon_folder(given_or(given.run, "BC635_RUN_DIR"), kServiceRunFolder, user_run_folder(), "--run-dir"),
            daemon_folder(given_or(given.state, "BC635_STATE_DIR"), kServiceStateFolder, user_state_folder(),
                          "--state-dir")};
}

std::vector<Path> run_folders_to_try(const Path& given) {
    return folders_to_try(given_or(given, "BC635_RUN_DIR"), user_run_folder(), kServiceRunFolder);
}

std::vector<Path> state_folders_to_try(const Path& given) {
    return folders_to_try(given_or(given, "BC635_STATE_DIR"), user_state_folder(), kServiceStateFolder);
}

}  // namespace bc635
