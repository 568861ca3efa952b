#pragma once

#include <map>
#include <optional>
#include <string>

#include "daemon/chrony/chrony_sample.hpp"
#include "daemon/clock/clock_service.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

/// The service's step as root links the socket here, since chronyd insists on a folder that others cannot enter.
Path lent_socket_name(const Path& socket);

/// Sends chrony a sample a second, and counts why it does not. It does nothing without --chrony-sock.
class ChronyService final : public Service {
public:
    ChronyService(const Facilities& facilities, const ClockService& clock, const ClockOptions& options);

    void reconfigure(const ClockOptions& options);

    void add_status(Value& status) override;

private:
    void offer_sample();
    std::optional<std::string> send(const ChronySample& sample) const;
    void note_doubt(const std::string& doubt);
    void note(const std::optional<std::string>& problem);

    const ClockService& clock_;
    Path loan_request_;  ///< bc635d-lend.path watches it.
    Path socket_path_;
    bool allow_simulated_ = false;
    std::uint64_t sent_ = 0;
    std::uint64_t failed_ = 0;
    std::map<std::string, std::uint64_t> withheld_;
    std::optional<std::int64_t> last_offset_ns_;
    std::optional<std::string> last_error_;
    std::optional<std::string> problem_;  ///< Why the latest sample did not reach chrony.
    std::optional<std::string> outcome_;  ///< Of the latest sample: sent, failed, or why it was withheld.
    std::string doubt_;                   ///< About the samples that are being sent.
    Timer sending_;
};

}  // namespace bc635::daemon
