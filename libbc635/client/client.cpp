#include <bc635/client.hpp>

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/client/folders.hpp"
#include "libbc635/client/protocol.hpp"
#include "libbc635/client/socket_address.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

Error refusal_error(const Value& error) {
    const Value& code = error["code"];
    const bool ours = code == refusal::kBadRequest || code == refusal::kNotFound || code == refusal::kExists;
    return {ours ? Error::Kind::kBadInput : Error::Kind::kEnvironment,
            error["message"].is_string() ? printable(error["message"].as_string()) : "bc635d refused the request"};
}

}  // namespace

class Client::Connection {
public:
    Connection(const Path& run_dir, std::chrono::milliseconds timeout)
        : folders_(run_folders_to_try(run_dir)),
          timeout_ns_(std::clamp<std::int64_t>(timeout.count(), 1, 365 * kDay / kMillisecond) * kMillisecond) {
        open();
    }

    void select(const std::string& measurement) { measurement_ = measurement; }

    Value exchange(Value request) {
        if (!measurement_.empty() && request["measurement"].is_null()) {
            request.set("measurement", measurement_);
        }
        if (!socket_) {
            open();
        }
        try {
            deadline_ns_ = now_ns(CLOCK_MONOTONIC) + timeout_ns_;
            send_line(to_json(request) + '\n');
            return parse_reply(receive_line());
        } catch (const Error&) {
            // A late reply would be taken for the next request's, so that one gets a new connection.
            socket_ = Fd();
            throw;
        }
    }

private:
    void open() {
        std::vector<std::string> tried;
        for (const Path& folder : folders_) {
            path_ = folder / kSocketName;
            socket_ = connect_patiently(path_, timeout_ns_);
            if (socket_) {
                return;
            }
            const int error = errno;
            if (error == EACCES) {
                throw environment_error("no permission to connect to {}; run as root, or join the socket's group",
                                        quote(path_.native()));
            }
            if (error == EAGAIN) {
                throw timed_out();
            }
            if (error != ENOENT && error != ECONNREFUSED && error != ENOTDIR) {
                throw environment_error("cannot connect to {}: {}", quote(path_.native()), errno_text(error));
            }
            tried.push_back(quote(path_.native()));
        }
        throw environment_error("no daemon listens on {}; start bc635d, or name its folder with --run-dir",
                                join(tried, " or "));
    }

    void send_line(std::string_view line) {
        while (!line.empty()) {
            const ssize_t sent = send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
            if (sent >= 0) {
                line.remove_prefix(sent);
            } else if (errno == EAGAIN || errno == EINTR) {
                wait_for(POLLOUT);
            } else {
                return;  // A daemon that hangs up may have said why, which the read finds.
            }
        }
    }

    std::string receive_line() {
        std::string line;
        while (!line.ends_with('\n')) {
            wait_for(POLLIN);
            const ssize_t got = recv(socket_.get(), chunk_.data(), chunk_.size(), MSG_DONTWAIT);
            if (got > 0) {
                line.append(chunk_.data(), got);
            } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
                throw environment_error("bc635d closed {} without an answer; see whether it still runs",
                                        quote(path_.native()));
            }
            if (line.size() > kLargestResultFile) {
                throw environment_error("the reply on {} is larger than the limit of {} MiB", quote(path_.native()),
                                        kLargestResultFile >> 20);
            }
        }
        return line;
    }

    Value parse_reply(std::string_view line) const {
        try {
            Value reply = parse_json(line);
            if (!reply["ok"].is_bool()) {
                throw bad_input(R"(it has no "ok")");
            }
            return reply;
        } catch (const Error& error) {
            throw environment_error("the reply on {} is not one of bc635d's: {}", quote(path_.native()), error.what());
        }
    }

    void wait_for(short event) const {
        pollfd watched{socket_.get(), event, 0};
        while (true) {
            const std::int64_t left_ns = deadline_ns_ - now_ns(CLOCK_MONOTONIC);
            if (left_ns <= 0) {
                throw timed_out();
            }
            const timespec left = to_timespec(left_ns);
            if (ppoll(&watched, 1, &left, nullptr) > 0) {
                return;
            }
        }
    }

    Error timed_out() const {
        return environment_error("bc635d did not answer on {} within {}; it may be stopped or overloaded",
                                 quote(path_.native()), format_duration(timeout_ns_));
    }

    std::vector<Path> folders_;
    std::int64_t timeout_ns_;
    std::int64_t deadline_ns_ = 0;
    std::string measurement_;
    Path path_;
    Fd socket_;
    std::vector<char> chunk_ = std::vector<char>(64U << 10);
};

Client::Client(const std::filesystem::path& run_dir, std::chrono::milliseconds timeout)
    : connection_(std::make_unique<Connection>(run_dir, timeout)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Value Client::request(const Value& request) {
    Value reply = connection_->exchange(request);
    if (!reply["ok"].as_bool()) {
        throw refusal_error(reply["error"]);
    }
    return reply;
}

void Client::select(const std::string& measurement) {
    // A daemon ignores members that it does not know, and its only run must not pass for the one that was named.
    const Value question = Value::Object{{"cmd", "status"}, {"measurement", measurement}};
    if (!measurement.empty() && request(question)["status"]["measurement"] != measurement) {
        throw environment_error("the running bc635d has no named measurements; restart it from this release");
    }
    connection_->select(measurement);
}

Value Client::status() {
    return request(Value::Object{{"cmd", "status"}})["status"];
}

Result Client::histogram() {
    return result_from_value(request(Value::Object{{"cmd", "histogram"}})["result"]);
}

Result Client::recent(std::chrono::nanoseconds last) {
    const Value reply = request(Value::Object{{"cmd", "histogram"}, {"last", fmt::format("{}ns", last.count())}});
    // A daemon ignores members that it does not know, and its whole run must not pass for the window.
    if (reply["result"]["conditions"]["window_ns"].is_null()) {
        throw environment_error("the running bc635d keeps no recent windows; restart it from this release");
    }
    return result_from_value(reply["result"]);
}

void Client::save(const std::string& name, bool overwrite) {
    request(Value::Object{{"cmd", "save"}, {"name", name}, {"force", overwrite}});
}

std::string Client::reset() {
    const Value kept = request(Value::Object{{"cmd", "reset"}})["saved_as"];
    return kept.is_null() ? "" : kept.as_string();
}

Value Client::list() {
    return request(Value::Object{{"cmd", "list"}})["runs"];
}

Result Client::load(const std::string& name) {
    return result_from_value(request(Value::Object{{"cmd", "load"}, {"name", name}})["result"]);
}

}  // namespace bc635
