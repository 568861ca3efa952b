#include "daemon/chrony/chrony_service.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/client/socket_address.hpp"

namespace bc635::daemon {

Path lent_socket_name(const Path& socket) {
    std::string name = socket;
    std::ranges::replace(name, '/', '-');
    return "/run/bc635d" + name;
}

ChronyService::ChronyService(const Facilities& facilities, const ClockService& clock, const ClockOptions& options)
    : clock_(clock), loan_request_(facilities.folders.run / "loan.wanted"), sending_(facilities.loop) {
    reconfigure(options);
}

void ChronyService::reconfigure(const ClockOptions& options) {
    allow_simulated_ = options.allow_simulated_time;
    if (std::exchange(socket_path_, options.chrony_sock) == options.chrony_sock) {
        return;
    }
    sending_.cancel();
    if (!socket_path_.empty()) {
        // Not at once: by the first, the card's firmware has said whether it has a reference.
        sending_.every(kSecond, [this] { offer_sample(); });
    }
}

void ChronyService::offer_sample() {
    const HostMoment now = HostMoment::read();
    const std::optional<NamedOffset> named = clock_.named_offset();
    if (const std::optional<Withholding> why = why_withhold(clock_.model(), now, allow_simulated_,
                                                            clock_.scale_is_sure(), named && host_is_synchronised())) {
        ++withheld_[why->key];
        outcome_ = why->key;
        note_doubt("");
        note(why->explanation);
        return;
    }
    const ChronySample sample = chrony_sample(clock_.model(), now);
    const std::optional<std::string> error = send(sample);
    if (error) {
        ++failed_;
        last_error_ = error;
    } else {
        ++sent_;
        last_offset_ns_ = std::llround(sample.offset_s * kSecond);
    }
    outcome_ = error ? "failed" : "sent";
    note(error);
    note_doubt(named && !error
                   ? fmt::format("chrony is sent an offset that matches {}, since nothing else synchronises the host",
                                 named->matches)
                   : "");
}

void ChronyService::note_doubt(const std::string& doubt) {
    if (std::exchange(doubt_, doubt) != doubt && !doubt.empty()) {
        log_line(LogLevel::kWarning, doubt);
    }
}

/// chronyd makes its socket anew at each start, so each sample has a connection of its own.
std::optional<std::string> ChronyService::send(const ChronySample& sample) const {
    const Fd link(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const bool connected = link && use_socket_path(connect, link.get(), socket_path_);
    const bool barred = !connected && errno == EACCES;
    if ((connected || (barred && use_socket_path(connect, link.get(), lent_socket_name(socket_path_)))) &&
        ::send(link.get(), &sample, sizeof sample, MSG_NOSIGNAL) >= 0) {
        return std::nullopt;
    }
    const int number = barred && errno == ENOENT ? EACCES : errno;
    // Seldom, since each request starts a process; this is as often as chrony polls.
    if (barred && (!problem_ || failed_ % 16 == 0)) {
        open_file(loan_request_, O_WRONLY | O_CREAT, 0600);
    }
    const std::string fix = number == EACCES   ? "check that chronyd runs, and that bc635d's user may write to it"
                            : number == EAGAIN ? "chronyd is not reading it"
                                               : "run chronyd with 'refclock SOCK " + socket_path_.native() + "'";
    return fmt::format("cannot send to {}: {}; {}", socket_path_.native(), errno_text(number), fix);
}

void ChronyService::note(const std::optional<std::string>& problem) {
    if (problem && problem != problem_) {
        log(LogLevel::kWarning, "chrony gets no samples: {}", *problem);
    } else if (!problem && (problem_ || sent_ == 1)) {
        log(LogLevel::kInfo, "sending samples to chrony at {}", socket_path_.native());
    }
    problem_ = problem;
}

void ChronyService::add_status(Value& status) {
    if (socket_path_.empty()) {
        return;
    }
    status.set("chrony", Value::Object{{"socket", socket_path_.native()},
                                       {"last_outcome", outcome_},
                                       {"sent", sent_},
                                       {"last_offset_ns", last_offset_ns_},
                                       {"failed", failed_},
                                       {"last_error", last_error_},
                                       {"withheld", Value::Object(withheld_.begin(), withheld_.end())}});
    add_warning(status, problem_ ? "chrony gets no samples: " + *problem_ : "");
    add_warning(status, doubt_);
}

}  // namespace bc635::daemon
