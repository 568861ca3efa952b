#include <exception>

#include "cli/commands/program.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"

namespace {

using namespace bc635;
using namespace bc635::cli;

int run(const std::vector<std::string>& arguments) {
    register_sources(list_sources());
    Context context;
    const Command program = client_program(context);
    const Command* command = parse_command_line(program, arguments);
    return command == nullptr ? kExitDone : command->run();
}

}  // namespace

int main(int argc, char** argv) {
    try {
        std::vector<std::string> arguments(argv + 1, argv + argc);
        if (std::string_view(argv[0]).ends_with("cyclictest")) {  // Started through its link, bc635-cyclictest.
            arguments.insert(arguments.begin(), "cyclictest");
        }
        return run(arguments);
    } catch (const std::exception& failure) {
        return report_failure("bc635ctl: ", failure);
    }
}
