#include "daemon/app/lending.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>

#include "daemon/log/log.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/pci/platform.hpp"
#include "driver/sources/open_source.hpp"
#include "driver/sources/open_transport.hpp"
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

void load_card_module() {
    const std::array<const char*, 4> arguments{"modprobe", "-b", "uio_bc635", nullptr};
    pid_t child = 0;
    int outcome = 0;
    if (const int error = posix_spawn(&child, "/sbin/modprobe", nullptr, nullptr,
                                      const_cast<char* const*>(arguments.data()), environ)) {
        log(LogLevel::kError, "cannot run /sbin/modprobe to load uio_bc635: {}; install kmod", errno_text(error));
    } else if (waitpid(child, &outcome, 0) == child && outcome != 0) {
        utsname kernel{};
        uname(&kernel);
        log(LogLevel::kError,
            "cannot load uio_bc635; if it is not built, install bc635-dkms and linux-headers-{}. Under Secure Boot, "
            "enrol DKMS's key with mokutil",
            kernel.release);
    }
}

/// The kernel makes the file when the line gets its first handler, and a card has one only while it is open.
std::optional<Path> affinity_file(const PciCard& card, const MeasureOptions& options) {
    const auto existing = [&]() -> std::optional<Path> {
        const std::optional<PciCard> now = find_card(card.address);
        const Path file = now && now->irq ? Path("/proc/irq") / std::to_string(*now->irq) / kAffinityName : Path();
        return is_present(file) && now->irq_is_final ? std::optional(file) : std::nullopt;
    };
    // Another process may hold the card for a moment: the daemon that waits for it, or `bc635ctl bind`.
    for (int tries_left = 30; tries_left > 0 && !existing(); --tries_left) {
        try {
            open_card_transport(options);
            break;
        } catch (const Error& error) {
            log(LogLevel::kDebug, "{}", error.what());
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        }
    }
    return existing();
}

/// The affinity comes first, since a daemon that waits for its card steers the IRQ as soon as it can open the rest.
std::vector<Path> card_files(const MeasureOptions& options) {
    std::optional<PciCard> card = card_to_use(options);
    if (card && card->driver.empty() && (options.source == "auto" || options.source == "uio")) {
        load_card_module();
        card = card_to_use(options);
    }
    if (!card || (card->driver.empty() && options.source != "poll")) {
        return {};
    }
    const std::string_view source = source_to_use(options, *card);
    if (source.empty() || find_obstacle(*card, source, {})) {
        return {};
    }
    std::vector<Path> files = files_to_open(*card, source, {});
    std::erase(files, "/dev/vfio/vfio");  // It is everyone's.
    if (const std::optional<Path> affinity = source == "poll" ? std::nullopt : affinity_file(*card, options)) {
        files.insert(files.begin(), *affinity);
    }
    return files;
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
        for (const Path& file : card_files(options)) {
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
