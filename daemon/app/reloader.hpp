#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/app/notifier.hpp"
#include "daemon/config/options.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

/// Reads the settings again and hands them to the services: all of them, or none.
class Reloader final : public Service {
public:
    /// Gives one service its settings. One that throws Error has kept its old ones.
    using Step = std::function<void(const Options&)>;

    /// The steps are taken in order, and undone if a later one throws; so put first what is cheap to undo.
    Reloader(const Facilities& facilities, Options& options, Measurements& measurements, Notifier& notifier,
             std::vector<Step> steps);

    /// Returns why the old settings stay, if they do. Throws Error only if nothing can be measured any more.
    std::optional<std::string> reload();

    void add_status(Value& status) override;

private:
    Options read_again() const;
    void apply(const Options& wanted);
    std::string restart_warning() const;
    Value report() const;

    Options& options_;
    Measurements& measurements_;
    Notifier& notifier_;
    std::vector<Step> steps_;

    std::int64_t count_ = 0;
    std::optional<std::string> error_;
    std::vector<std::string> needs_restart_;
};

}  // namespace bc635::daemon
