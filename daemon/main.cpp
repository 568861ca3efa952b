#include <unistd.h>

#include <bc635/client.hpp>

#include <cstdlib>
#include <exception>

#include "daemon/app/daemon.hpp"
#include "daemon/app/lending.hpp"
#include "daemon/app/loans.hpp"
#include "daemon/config/options.hpp"
#include "daemon/log/log.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

void ask_for_reload(const Path& run_folder) {
    const Value reply = Client(run_folder).request(Value::Object{{"cmd", "reload"}});
    for (const Value& key : reply["reload"]["needs_restart"].items()) {
        log(LogLevel::kWarning, "a change of {} needs a restart", key.as_string());
    }
}

/// From what systemd tells a step that runs after the service.
bool daemon_was_killed() {
    const char* how = secure_getenv("EXIT_CODE");
    return how != nullptr && std::string_view(how) != "exited";
}

void run(const std::vector<std::string>& arguments) {
    register_sources(list_sources());
    const std::optional<Options> options = read_options(arguments);
    if (!options) {
        return;
    }
    if (options->check_config) {
        write_all(STDOUT_FILENO, options->config.empty()
                                     ? "The flags are valid. No configuration file was read.\n"
                                     : fmt::format("{} is valid.\n", printable(options->config.native())));
        return;
    }
    log_to_standard_error(options->log_level);
    if (options->reload && !options->lend_to.empty()) {
        lend_for_reload(*options, [&] { ask_for_reload(options->folders.run); });
    } else if (options->reload) {
        ask_for_reload(options->folders.run);
    } else if (options->lend_perf) {
        serve_perf_loans();
    } else if (options->take_back) {
        Loans().take_back(Loans::Which::kAll, daemon_was_killed());
    } else if (!options->lend_to.empty()) {
        lend_files(*options);
    } else {
        prepare_process();
        const BackgroundLog background_log;
        Daemon(*options).run();
    }
}

}  // namespace
}  // namespace bc635::daemon

int main(int argc, char** argv) {
    try {
        bc635::daemon::run({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& failure) {
        using namespace bc635::daemon;
        return bc635::report_failure(journal_prefix(LogLevel::kError) + "bc635d: ", failure);
    }
}
