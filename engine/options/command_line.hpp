#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/options/setting.hpp"

namespace bc635 {

/// A program or one of its commands. A command's settings may also follow its subcommand.
struct Command {
    std::string name;
    std::string help;
    std::vector<std::string> examples;  ///< Whole command lines, for its own help.
    std::vector<Setting> settings;
    std::function<int()> run;  ///< Returns the exit status. Empty if a subcommand is required.
    std::vector<Command> subcommands;
    /// If set, it gets all the words after the command's name, which no setting then sees.
    std::function<void(const std::vector<std::string>&)> take_words;
    /// If set, it sees each flag that is not the command's, and may throw an Error that says more than the usual one.
    std::function<void(std::string_view)> refuse_flag;
    std::string heading = "Subcommands";  ///< What its parent's help lists it under.
};

/// The part of a command's help that shows these.
std::string format_examples(const std::vector<std::string>& examples);

/// Applies the arguments to the settings and returns the command that they name. Prints the help or the version and
/// returns null if they ask for that. Throws Error for bad usage.
const Command* parse_command_line(const Command& program, const std::vector<std::string>& arguments);

}  // namespace bc635
