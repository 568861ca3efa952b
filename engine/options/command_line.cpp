#include "engine/options/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

bool is_positional(const Setting& setting) {
    return setting.kind == Setting::Kind::kArgument || setting.kind == Setting::Kind::kArguments;
}

std::string written_name(const Setting& setting) {
    return is_positional(setting) ? setting.name : "--" + setting.name;
}

void declare(CLI::App& app, const Setting& setting) {
    const std::string names =
        (setting.letter != 0 ? std::string{'-', setting.letter, ','} : "") + written_name(setting);
    if (setting.kind == Setting::Kind::kSwitch) {
        app.add_flag(names)->description(setting.help);
        return;
    }
    CLI::Option* option = app.add_option(names, CLI::callback_t{}, setting.help);
    option->type_name(setting.placeholder)->required(setting.required);
    if (setting.kind == Setting::Kind::kArguments) {
        option->expected(1, -1)->allow_extra_args();
    }
    if (setting.kind != Setting::Kind::kArgument) {
        option->take_all();
    }
}

/// CLI11's help lists only a command's own flags, so `inherited` names those of the commands above it.
void declare(CLI::App& app, const Command& command, const std::string& path, std::string inherited) {
    // Unknown words are let through, so that our own message can suggest the nearest known one.
    app.allow_extras()->fallthrough()->require_subcommand(0, 1);
    for (const Setting& setting : command.settings) {
        declare(app, setting);
    }
    app.footer(format_examples(command.examples) + inherited);
    if (!command.settings.empty()) {
        inherited += fmt::format("\nIt also takes {}; see '{} --help'.",
                                 join(mapped(command.settings, written_name), ", "), path);
    }
    for (const Command& subcommand : command.subcommands) {
        declare(*app.add_subcommand(subcommand.name, subcommand.help)->group(subcommand.heading), subcommand,
                fmt::format("{} {}", path, subcommand.name), inherited);
    }
}

/// In the order of the command line, since a flag may start a group of those after it.
void apply_settings(const CLI::App& app, const Command& command) {
    std::map<const CLI::Option*, std::size_t> applied;
    std::set<const CLI::Option*> in_group;
    for (const CLI::Option* option : app.parse_order()) {
        const auto setting = std::ranges::find(command.settings, option->get_name(), written_name);
        if (setting->kind == Setting::Kind::kGroup) {
            in_group.clear();
        } else if (setting->kind == Setting::Kind::kOnce && !in_group.insert(option).second) {
            throw bad_input("{} is given twice, and only one can count; see --help", written_name(*setting));
        }
        with_context(written_name(*setting), [&] { setting->apply(option->results().at(applied[option]++)); });
    }
}

/// A command that the arguments named, with its parser.
struct ChosenCommand {
    const CLI::App* app;
    const Command* command;
};

std::vector<ChosenCommand> chosen_levels(const CLI::App& app, const Command& program) {
    std::vector<ChosenCommand> levels{{&app, &program}};
    while (!levels.back().app->get_subcommands().empty()) {
        const CLI::App* inner = levels.back().app->get_subcommands().front();
        levels.push_back(
            {inner, &*std::ranges::find(levels.back().command->subcommands, inner->get_name(), &Command::name)});
    }
    return levels;
}

void refuse_unknown_words(const std::vector<ChosenCommand>& levels) {
    std::vector<std::string> path;
    std::vector<std::string> flags{"--help"};
    for (const ChosenCommand& level : levels) {
        path.push_back(level.command->name);
        for (const Setting& setting : level.command->settings) {
            if (!is_positional(setting)) {
                flags.push_back(written_name(setting));
            }
        }
    }
    const std::vector<std::string> commands = mapped(levels.back().command->subcommands, &Command::name);
    for (const std::string& word : levels.front().app->remaining(true)) {
        if (word == "--") {
            continue;
        }
        if (word.starts_with('-')) {
            throw bad_input("unknown flag {}; did you mean {}?", quote(word), nearest(split(word, '=')[0], flags));
        }
        if (!commands.empty()) {
            throw bad_input("unknown command {}; did you mean '{}'?", quote(word), nearest(word, commands));
        }
        throw bad_input("unexpected argument {}; see '{} --help'", quote(word), join(path, " "));
    }
    if (!levels.back().command->run) {
        throw bad_input("give a command: {}; see '{} --help'", join(commands, ", "), join(path, " "));
    }
}

/// What a look at the words shows before they are parsed. CLI11 would take `-h400` for a call for help.
struct Survey {
    const Command* command;
    std::size_t own_words = 0;  ///< Where those start that the command takes by itself; else the end.
    std::vector<std::string> unknown_flags;
};

Survey survey_words(const Command& program, const std::vector<std::string>& arguments) {
    Survey survey{&program};
    std::vector<Setting> settings = program.settings;
    for (std::size_t& next = survey.own_words; next < arguments.size() && !survey.command->take_words;) {
        const std::string& word = arguments[next++];
        const bool is_long = word.starts_with("--");
        const std::string name = word.substr(0, is_long ? word.find('=') : 2);
        const auto setting = std::ranges::find_if(settings, [&](const Setting& one) {
            return !is_positional(one) && (name == written_name(one) || name == std::string{'-', one.letter});
        });
        const auto& commands = survey.command->subcommands;
        if (word == "--") {
            next = arguments.size();
        } else if (setting != settings.end()) {
            next += setting->kind != Setting::Kind::kSwitch && word == name && next < arguments.size() ? 1 : 0;
        } else if (word.size() > 1 && word[0] == '-' && !is_digit(word[1])) {
            const bool has_number = next < arguments.size() && to_integer(arguments[next]);
            if ((word != "-h" || has_number) && word != "--help" && word != "--version") {
                survey.unknown_flags.push_back(word);
            }
        } else if (const auto inner = std::ranges::find(commands, word, &Command::name); inner != commands.end()) {
            survey.command = &*inner;
            append(settings, inner->settings);
        }
    }
    return survey;
}

}  // namespace

std::string format_examples(const std::vector<std::string>& examples) {
    return fmt::format("Example{}:\n    {}\n", examples.size() == 1 ? "" : "s", join(examples, "\n    "));
}

const Command* parse_command_line(const Command& program, const std::vector<std::string>& arguments) {
    const Survey survey = survey_words(program, arguments);
    if (survey.command->refuse_flag) {
        std::ranges::for_each(survey.unknown_flags, survey.command->refuse_flag);
    }
    const auto own_words = arguments.begin() + static_cast<std::ptrdiff_t>(survey.own_words);
    CLI::App app(program.help, program.name);
    app.set_version_flag("--version", program.name + " " BC635_VERSION);
    declare(app, program, program.name, "");
    try {
        app.parse(std::vector<std::string>(std::make_reverse_iterator(own_words), arguments.rend()));
    } catch (const CLI::Success& request) {
        if (!survey.unknown_flags.empty()) {
            throw bad_input("unknown flag {}; see --help", quote(survey.unknown_flags.front()));
        }
        app.exit(request);
        return nullptr;
    } catch (const CLI::ParseError& error) {
        throw bad_input("{}; see --help", printable(error.what()));
    }
    const std::vector<ChosenCommand> levels = chosen_levels(app, program);
    refuse_unknown_words(levels);
    for (const ChosenCommand& level : levels) {
        apply_settings(*level.app, *level.command);
    }
    if (survey.command->take_words) {
        survey.command->take_words({own_words, arguments.end()});
    }
    return levels.back().command;
}

}  // namespace bc635
