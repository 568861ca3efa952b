#include "daemon/app/reloader.hpp"

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {

Reloader::Reloader(const Facilities& facilities, Options& options, Measurements& measurements, Notifier& notifier,
                   std::vector<Step> steps)
    : options_(options), measurements_(measurements), notifier_(notifier), steps_(std::move(steps)) {
    // Posted, because the router answers for what a handler throws, and a lost measurement must end the loop.
    facilities.router.add(
        "reload", Router::Access::kChange, [this, &loop = facilities.loop](auto&, const auto& respond) {
            loop.post([this, respond] {
                const std::optional<std::string> failure = reload();
                respond(failure ? refusal_line(refusal::kFailed, *failure) : success_line("reload", report()));
            });
        });
}

std::optional<std::string> Reloader::reload() {
    notifier_.reloading();
    ++count_;
    try {
        Options wanted = read_again();
        const Folders folders = std::exchange(wanted.folders, options_.folders);
        apply(wanted);
        options_ = std::move(wanted);
        error_.reset();
        needs_restart_.clear();
        if (folders.run != options_.folders.run) {
            needs_restart_.emplace_back("run_dir");
        }
        if (folders.state != options_.folders.state) {
            needs_restart_.emplace_back("state_dir");
        }
        log(LogLevel::kInfo, "reloaded {}",
            options_.config.empty() ? "nothing, as there is no configuration file" : options_.config.native());
        if (!needs_restart_.empty()) {
            log_line(LogLevel::kWarning, restart_warning());
        }
    } catch (const Error& error) {
        if (!measurements_.any_running()) {
            throw environment_error("{}\nand the old settings could not start again", error.what());
        }
        std::string reason = error.what();
        std::ranges::replace(reason, '\n', ' ');
        error_ = "the reload failed, and the old settings stay: " + reason;
        log_line(LogLevel::kError, *error_);
    }
    notifier_.ready(error_.value_or(restart_warning()));
    return error_;
}

Options Reloader::read_again() const {
    // A pipe would now read as an empty file, or never end.
    std::error_code ignored;
    if (std::filesystem::is_other(options_.config, ignored)) {
        throw bad_input("{} is not a regular file, so it cannot be read again", quote(options_.config.native()));
    }
    return read_options(options_.arguments).value_or(options_);
}

void Reloader::apply(const Options& wanted) {
    for (std::size_t done = 0; done < steps_.size(); ++done) {
        try {
            steps_[done](wanted);
        } catch (const Error& error) {
            std::string message = error.what();
            while (done-- > 0) {
                try {
                    steps_[done](options_);
                } catch (const Error& again) {
                    message += fmt::format("; and an old setting could not be put back: {}", again.what());
                }
            }
            throw Error(error.kind(), message);
        }
    }
}

std::string Reloader::restart_warning() const {
    return needs_restart_.empty() ? "" : fmt::format("a change of {} needs a restart", join(needs_restart_, " and "));
}

Value Reloader::report() const {
    return Value::Object{{"count", count_}, {"failed", error_.has_value()}, {"needs_restart", needs_restart_}};
}

void Reloader::add_status(Value& status) {
    if (count_ > 0) {
        status.set("reload", report());
    }
    add_warning(status, error_);
    add_warning(status, restart_warning());
}

}  // namespace bc635::daemon
