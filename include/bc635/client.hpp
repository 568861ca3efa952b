#pragma once

#include <bc635/export.h>
#include <bc635/result.hpp>
#include <bc635/value.hpp>

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

namespace bc635 {

/// A connection to bc635d, for one thread at a time. Every call throws Error if the daemon cannot be reached, does not
/// answer within the time-out, or refuses.
class BC635_API Client {
public:
    /// With no folder: BC635_RUN_DIR, else the user's own daemon, else the service.
    explicit Client(const std::filesystem::path& run_dir = {},
                    std::chrono::milliseconds timeout = std::chrono::seconds(30));
    Client(Client&&) noexcept;
    Client& operator=(Client&&) noexcept;
    ~Client();

    /// Later requests are about this one of the daemon's measurements; with no name, about the first.
    void select(const std::string& measurement);

    Value status();
    /// The live result.
    Result histogram();
    /// Its most recent part, of a second or more. The start and the duration say what it really covers.
    Result recent(std::chrono::nanoseconds last);
    /// Keeps the live result as a saved run.
    void save(const std::string& name, bool overwrite = false);
    /// Starts afresh, and returns the name under which the old result was kept; empty if it had no samples.
    std::string reset();
    /// An array with a summary of each saved run.
    Value list();
    /// A saved run.
    Result load(const std::string& name);

    /// Sends any request and returns the whole reply.
    Value request(const Value& request);

private:
    class Connection;
    std::unique_ptr<Connection> connection_;
};

}  // namespace bc635
