#include <unistd.h>

#include <exception>

#include "daemon/app/daemon.hpp"
#include "daemon/config/options.hpp"
#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

void run(const std::vector<std::string>& arguments) {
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
    prepare_process();
    Daemon(*options).run();
}

int fail(const std::exception& error, Error::Kind kind) {
    for (const std::string_view line : split(error.what(), '\n')) {
        write_all(STDERR_FILENO, fmt::format("bc635d: {}\n", printable(line)));
    }
    return static_cast<int>(kind);
}

}  // namespace
}  // namespace bc635::daemon

int main(int argc, char** argv) {
    try {
        bc635::daemon::run({argv + 1, argv + argc});
        return 0;
    } catch (const bc635::Error& error) {
        return bc635::daemon::fail(error, error.kind());
    } catch (const std::exception& error) {
        return bc635::daemon::fail(error, bc635::Error::Kind::kEnvironment);
    }
}
