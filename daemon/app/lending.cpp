#include "daemon/app/lending.hpp"

#include <poll.h>
#include <pwd.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <array>

#include "daemon/app/loans.hpp"
#include "daemon/chrony/chrony_service.hpp"
#include "daemon/log/log.hpp"
#include "engine/capture/hardware_stamps.hpp"
#include "engine/perf/access.hpp"
#include "engine/sources/registry.hpp"
#include "engine/trace/instance.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

std::pair<uid_t, gid_t> ids_of(const std::string& name) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 16384> text{};
    if (getpwnam_r(name.c_str(), &entry, text.data(), text.size(), &found) != 0 || found == nullptr) {
        throw bad_input("there is no user {}; the service's is made by: systemd-sysusers", quote(name));
    }
    return {entry.pw_uid, entry.pw_gid};
}

void lend_perf(const MeasureOptions& measure, Loans& loans) {
    if (measure.stages) {
        loans.lend_mark(perf_loan(PerfKind::kWakeups));
        loans.lend_mark(perf_loan(PerfKind::kSwitches));
    }
    if (measure.spike_ns) {
        loans.lend_mark(perf_loan(PerfKind::kSymbols));
        if (measure.cpus.empty()) {
            loans.lend_mark(perf_loan(PerfKind::kGuard));
        }
        for (const int cpu : measure.cpus) {
            loans.lend_mark(perf_loan(PerfKind::kGuard, cpu));
        }
    }
}

/// The daemon may not set a network card's stamping itself.
void lend_hardware_stamps(const TapOptions& tap, Loans& loans) {
    try {
        if (tap.stamps == Stamps::kHardware) {
            loans.lend_for_reading(find_ptp_clock(tap.interface));
            widen_stamping(tap.interface);
        }
    } catch (const Error& error) {
        log(LogLevel::kDebug, "{}", error.what());  // The capture reports it.
    }
}

void lend_all(const Options& options, Loans& loans) {
    int traced = 0;
    for (const auto& [name, measure] : options.measurements) {
        if (measure.idle_limit_ns) {
            loans.lend_file("/dev/cpu_dma_latency");
        }
        lend_perf(measure, loans);
        traced += measure.spike_ns ? 1 : 0;
        try {
            const auto complain = [](const std::string& text) { log_line(LogLevel::kError, text); };
            const SourceType& source = choose_source(measure);
            for (const DeviceSwitch& needed : source.switches(measure)) {
                loans.switch_on(needed.file, needed.is_on);
            }
            for (const Path& file : source.prepare_loans(measure, complain)) {
                loans.lend_file(file);
            }
            for (const Path& file : source.read_only_loans(measure)) {
                loans.lend_for_reading(file);
            }
        } catch (const Error& error) {
            log(LogLevel::kDebug, "{}", error.what());
        }
    }
    for (const CaptureSpec& capture : options.capture.captures) {
        lend_hardware_stamps(capture.tap, loans);
    }
    // A reload can give `spike` to one measurement while another still holds its instance.
    int instances = options.measurements.size() > 1 ? 2 * traced : traced;
    if (options.measure.spike_ns) {  // For the applications' loops.
        loans.lend_mark(perf_loan(PerfKind::kSymbols));
        ++instances;
    }
    for (int number = 0; number < instances; ++number) {
        loans.lend_trace_instance(fmt::format("/sys/kernel/tracing/instances/{}{}", kLentInstancePrefix, number));
    }
    if (const Path& socket = options.clock.chrony_sock; !socket.empty()) {
        loans.lend_socket(socket, lent_socket_name(socket));
    }
}

/// The daemon's socket is in its user's folder, so root does not connect to it as root.
std::exception_ptr failure_as_user(uid_t user, gid_t group, const std::function<void()>& action) {
    const gid_t own_group = getegid();
    std::exception_ptr failure;
    if (setegid(group) != 0 || seteuid(user) != 0) {
        throw environment_error("cannot act as the service's user: {}", errno_text());
    }
    try {
        action();
    } catch (const Error&) {
        failure = std::current_exception();
    }
    if (seteuid(getuid()) != 0 || setegid(own_group) != 0) {
        throw environment_error("cannot act as root again: {}", errno_text());
    }
    return failure;
}

}  // namespace

void lend_files(const Options& options) {
    Loans loans(ids_of(options.lend_to).first);
    lend_all(options, loans);
}

void serve_perf_loans() {
    constexpr int kIdleMs = 2000;
    if (sd_listen_fds(0) != 1) {
        throw bad_input("--lend-perf needs the socket that bc635d-perf.socket gives it");
    }
    pollfd listening{.fd = SD_LISTEN_FDS_START, .events = POLLIN};
    while (poll(&listening, 1, kIdleMs) > 0) {
        const Fd connection(accept4(listening.fd, nullptr, nullptr, SOCK_CLOEXEC));
        if (!connection) {
            throw environment_error("cannot accept a request for a perf event: {}", errno_text());
        }
        answer_perf_request(connection);
    }
}

void lend_for_reload(const Options& flags, const std::function<void()>& reload) {
    const auto [user, group] = ids_of(flags.lend_to);
    Loans loans(user);
    auto surplus = Loans::Which::kNew;
    try {
        std::vector<std::string> arguments = flags.arguments;
        std::erase(arguments, "--reload");
        lend_all(read_options(arguments).value_or(flags), loans);
        surplus = Loans::Which::kUnwanted;
    } catch (const Error& error) {
        log(LogLevel::kDebug, "{}", error.what());  // The daemon reports a bad file.
    }
    const std::exception_ptr failure = failure_as_user(user, group, reload);
    loans.take_back(failure ? Loans::Which::kNew : surplus);
    if (failure) {
        std::rethrow_exception(failure);
    }
}

}  // namespace bc635::daemon
