#include "daemon/app/loans.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/app/access_list.hpp"
#include "daemon/log/log.hpp"
#include "engine/trace/tracer.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

/// A line of JSON for each loan. It is outside the run folder, since root acts on what it says. The udev rule and
/// bc635d-lend.service take its presence to mean that the service runs.
constexpr const char* kLoans = "/run/bc635d.lent";
constexpr std::size_t kLargestLoans = 16U << 20;
constexpr auto kSameGroup = static_cast<gid_t>(-1);

/// A file that was reached through no link. Its handle names it whatever then happens to its path.
struct Pinned {
    explicit Pinned(const Path& path) {
        open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
        fd = Fd(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
        if (fd && stat(handle().c_str(), &status) != 0) {
            fd = Fd();
        }
    }
    Path handle() const { return fmt::format("/proc/self/fd/{}", fd.get()); }

    Fd fd;
    struct stat status {};
};

void warn_unless(bool done, std::string_view action, const Path& path) {
    if (!done && errno != ENOENT) {
        log(LogLevel::kWarning, "cannot {} {}: {}", action, path.native(), errno_text());
    }
}

bool put_back(const Value& loan, bool daemon_was_killed) {
    const Path path = loan["path"].as_string();
    if (loan["inode"].is_null()) {
        return remove(path.c_str()) == 0 || errno == ENOENT;
    }
    const Pinned file(path);
    if (loan["switch"] == Value(true)) {
        return !file.fd || loan["inode"] != file.status.st_ino || write_attribute(file.handle(), "0");
    }
    if (loan["reader"].is_integer()) {
        return !file.fd || loan["inode"] != file.status.st_ino ||
               (remove_reader(file.handle(), loan["reader"].as_integer()) &&
                chmod(file.handle().c_str(), loan["mode"].as_integer()) == 0);
    }
    const auto mode = static_cast<mode_t>(loan["mode"].as_integer());
    // A file that has gone, or that somebody has replaced or given away since, is no longer on loan.
    if (!file.fd || loan["inode"] != file.status.st_ino || loan["borrower"] != file.status.st_uid ||
        (mode & S_IFMT) != (file.status.st_mode & S_IFMT)) {
        return true;
    }
    return chown(file.handle().c_str(), loan["owner"].as_integer(), loan["group"].as_integer()) == 0 &&
           chmod(file.handle().c_str(), mode) == 0 &&
           (!daemon_was_killed || loan["cpus"].is_null() || write_attribute(file.handle(), loan["cpus"].as_string()));
}

}  // namespace

Loans::Loans(uid_t borrower)
    : borrower_(borrower), list_(open_file(kLoans, O_RDWR | O_APPEND | O_NOFOLLOW | O_CREAT, 0600)) {
    // Locked, because udev and systemd may each run a step at once.
    if (!list_ || flock(list_.get(), LOCK_EX) != 0) {
        throw environment_error("cannot open {}: {}; this step takes root", kLoans, errno_text());
    }
    const std::string text = read_all(list_.get(), kLoans, kLargestLoans);
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with('{') && line.ends_with('}')) {
            loans_.push_back(parse_json(line));
        }
    }
    older_ = loans_.size();
}

/// Before the change, so that none is ever made and not noted. A loan that has only a path is undone by removing that.
bool Loans::note(const Path& path, Value loan) {
    wanted_.insert(path);
    loan.set("path", path.native());
    return std::ranges::count(loans_, loan) > 0 || write_all(list_.get(), to_json(loans_.emplace_back(loan)) + '\n');
}

void Loans::change(const Path& path, const Path& handle, uid_t owner, mode_t added_mode) {
    wanted_.insert(path);
    struct stat was {};
    if (stat(handle.c_str(), &was) != 0 || (was.st_uid == owner && (was.st_mode & added_mode) == added_mode)) {
        return;
    }
    const Value loan = Value::Object{
        {"inode", was.st_ino}, {"owner", was.st_uid},
        {"group", was.st_gid}, {"mode", was.st_mode},
        {"borrower", owner},   {"cpus", path.filename() == "smp_affinity_list" ? read_attribute(path) : std::nullopt}};
    const bool done = note(path, loan) && chmod(handle.c_str(), was.st_mode | added_mode) == 0 &&
                      chown(handle.c_str(), owner, kSameGroup) == 0;
    warn_unless(done, "give the service", path);
    if (done) {
        log(LogLevel::kInfo, "gave the service {}", path.native());
    }
}

void Loans::lend_file(const Path& file) {
    std::error_code missing;
    const Path real = std::filesystem::canonical(file, missing);
    change(real, real, borrower_, 0);
}

void Loans::lend_for_reading(const Path& file) {
    wanted_.insert(file);
    const Pinned pinned(file);
    if (!pinned.fd || names_user(pinned.handle(), borrower_)) {
        return;
    }
    const Value loan =
        Value::Object{{"inode", pinned.status.st_ino}, {"mode", pinned.status.st_mode}, {"reader", borrower_}};
    const bool done = note(file, loan) && add_reader(pinned.handle(), borrower_);
    warn_unless(done, "give the service", file);
    if (done) {
        log(LogLevel::kInfo, "gave the service {} for reading", file.native());
    }
}

void Loans::switch_on(const Path& file, const std::function<std::optional<bool>()>& is_on) {
    const Pinned pinned(file);
    const Value loan = Value::Object{{"inode", pinned.status.st_ino}, {"switch", true}, {"path", file.native()}};
    if (!pinned.fd) {
        return;
    }
    // Also if it seems to be on, which can be wrong.
    if (const std::optional<bool> was_on = std::ranges::count(loans_, loan) > 0 ? std::optional(false) : is_on()) {
        warn_unless((*was_on || note(file, loan)) && write_attribute(pinned.handle(), "1"), "turn on", file);
    }
}

void Loans::lend_socket(const Path& socket, const Path& second_name) {
    const Path path = socket.native().starts_with("/var/run/") ? socket.native().substr(4) : socket.native();
    const Pinned file(path);
    const bool is_missing = !file.fd && errno == ENOENT;
    const Pinned linked(second_name);
    const bool is_linked = linked.fd && linked.status.st_ino == file.status.st_ino;
    if (!is_linked) {
        unlink(second_name.c_str());
    }
    if (is_missing) {
        return;
    }
    if (!S_ISSOCK(file.status.st_mode) || file.status.st_nlink > (is_linked ? 2U : 1U)) {
        log(LogLevel::kWarning, "{} is not given to the service: it must be a socket, and its path must have no link",
            path.native());
        return;
    }
    change(path, file.handle(), borrower_, 0);
    // A socket outside /run cannot be linked, and must be in a folder that the user may enter.
    warn_unless(note(second_name, {}) &&
                    (linkat(AT_FDCWD, file.handle().c_str(), AT_FDCWD, second_name.c_str(), AT_SYMLINK_FOLLOW) == 0 ||
                     errno == EEXIST || errno == EXDEV),
                "link", second_name);
}

void Loans::lend_trace_instance(const Path& instance) {
    if (!note(instance, {}) || (mkdir(instance.c_str(), 0700) != 0 && errno != EEXIST)) {
        warn_unless(false, "make", instance);
        return;
    }
    // Folders are opened and not given away: since Linux 6.8, their files would go with them.
    const Path instances = instance.parent_path();
    change(instances, instances, Pinned(instances).status.st_uid, S_IROTH | S_IXOTH);
    for (const Path& name : Tracer::files_used(instance)) {
        const Path file = instance / name;
        for (Path folder = file.parent_path(); folder != instances; folder = folder.parent_path()) {
            warn_unless(chmod(folder.c_str(), 0751) == 0, "open", folder);
        }
        warn_unless(chown(file.c_str(), borrower_, kSameGroup) == 0, "give the service", file);
    }
}

void Loans::lend_mark(const Path& mark) {
    make_folder(mark.parent_path(), 0755);
    warn_unless(note(mark, {}) && open_file(mark, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600), "make", mark);
}

void Loans::take_back(Which which, bool daemon_was_killed) {
    std::string kept;
    for (std::size_t i = 0; i < loans_.size(); ++i) {
        const Path path = loans_[i]["path"].as_string();
        const bool due = which == Which::kAll || (which == Which::kNew ? i >= older_ : !wanted_.contains(path));
        if (!due || !put_back(loans_[i], daemon_was_killed)) {
            // The daemon may have kept this trace instance, and let go of another.
            warn_unless(!due || (errno == EBUSY && which != Which::kAll), "put back", path);
            kept += to_json(loans_[i]) + '\n';
        }
    }
    warn_unless(
        which == Which::kAll ? unlink(kLoans) == 0 : ftruncate(list_.get(), 0) == 0 && write_all(list_.get(), kept),
        "write", kLoans);
}

}  // namespace bc635::daemon
