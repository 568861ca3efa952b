#include "daemon/app/lending.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "daemon/log/log.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

/// A line for each file: "PATH OWNER BORROWER", and for an IRQ's affinity its CPUs. It is outside the run folder, since
/// root acts on what it says. The udev rule takes its presence to mean that the service runs.
constexpr const char* kLoans = "/run/bc635d.lent";
constexpr std::size_t kLargestLoans = 16U << 20;
constexpr const char* kAffinityName = "smp_affinity_list";
constexpr auto kSameGroup = static_cast<gid_t>(-1);

/// Locked, because udev and systemd may each run a step at once. Empty if it is missing and may not be made.
Fd open_loans(int flags) {
    Fd file = open_file(kLoans, O_RDWR | O_APPEND | O_NOFOLLOW | flags, 0600);
    if (file ? flock(file.get(), LOCK_EX) != 0 : errno != ENOENT) {
        throw environment_error("cannot open {}: {}; this step takes root", kLoans, errno_text());
    }
    return file;
}

uid_t user_id(const std::string& name) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 16384> text{};
    if (getpwnam_r(name.c_str(), &entry, text.data(), text.size(), &found) != 0 || found == nullptr) {
        throw bad_input("there is no user {}; the service's is made by: systemd-sysusers", quote(name));
    }
    return entry.pw_uid;
}

std::optional<uid_t> owner_of(const Path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? std::optional(status.st_uid) : std::nullopt;
}

void lend(const Path& file, uid_t borrower, const Fd& loans) {
    const std::optional<uid_t> owner = owner_of(file);
    if (!owner || owner == borrower) {
        return;
    }
    const std::string cpus = file.filename() == kAffinityName ? read_attribute(file).value_or("") : "";
    if (write_all(loans.get(), fmt::format("{} {} {} {}\n", file.native(), *owner, borrower, cpus)) &&
        chown(file.c_str(), borrower, kSameGroup) == 0) {
        log(LogLevel::kInfo, "lent {}", file.native());
    } else {
        log(LogLevel::kWarning, "cannot lend {}: {}", file.native(), errno_text());
    }
}

}  // namespace

void lend_files(const MeasureOptions& options, const std::string& user) {
    const uid_t borrower = user_id(user);
    const Fd loans = open_loans(O_CREAT);
    if (options.idle_limit_ns) {
        lend("/dev/cpu_dma_latency", borrower, loans);
    }
    try {
        const auto complain = [](const std::string& text) { log_line(LogLevel::kError, text); };
        for (const Path& file : choose_source(options).prepare_loans(options, complain)) {
            lend(file, borrower, loans);
        }
    } catch (const Error& error) {
        log(LogLevel::kDebug, "{}", error.what());
    }
}

void take_back_files(bool daemon_was_killed) {
    const Fd loans = open_loans(0);
    if (!loans) {
        return;
    }
    const std::string text = read_all(loans.get(), kLoans, kLargestLoans);
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> fields = words(line);
        // A file that has gone, or that somebody has given away since, is no longer on loan.
        if (fields.size() < 3 || to_integer(fields[2]) != owner_of(fields[0])) {
            continue;
        }
        const Path file = fields[0];
        if (chown(file.c_str(), static_cast<uid_t>(to_integer(fields[1]).value_or(0)), kSameGroup) != 0 ||
            (daemon_was_killed && fields.size() > 3 && !write_attribute(file, fields[3]))) {
            log(LogLevel::kWarning, "cannot put back {}: {}", file.native(), errno_text());
        }
    }
    unlink(kLoans);
}

}  // namespace bc635::daemon
