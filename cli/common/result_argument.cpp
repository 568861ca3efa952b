#include "cli/common/result_argument.hpp"

#include <bc635/client.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/common/history_link.hpp"
#include "cli/common/unpacking.hpp"
#include "engine/packets/packets.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/load.hpp"
#include "libbc635/formats/numbers.hpp"

namespace bc635::cli {
namespace {

Result read_input_file(const Path& path, ReadOptions options) {
    const Fd file = open_result_file(path);
    if (options.label.empty()) {
        options.label = label_of_file(path);
    }
    return with_context(quote(path.native()), [&] { return read_packed_result(file.get(), options); });
}

/// From the daemon if one answers, since its state folder may be closed to this user.
Result read_saved_run(const Context& context, const std::string& name) {
    std::string daemon_answer;
    try {
        return Client(context.folders.run).load(name);
    } catch (const Error& error) {
        daemon_answer = error.kind() == Error::Kind::kBadInput ? fmt::format("; bc635d says: {}", error.what()) : "";
    }
    std::vector<std::string> searched;
    bool all_closed = daemon_answer.empty();
    for (const Path& folder : state_folders_to_try(context.folders.state)) {
        const Path path = folder / "runs" / (name + ".json");
        if (access(path.c_str(), F_OK) == 0) {
            return read_result_file(path);
        }
        const bool closed = errno == EACCES;
        all_closed = all_closed && closed;
        const std::string_view remark = closed ? " (which this user may not read)" : "";
        searched.push_back(quote(path.parent_path().native()).append(remark));
    }
    if (all_closed) {
        throw environment_error("{} is not a file, and the saved runs are in {}; run as root or as the daemon's user",
                                quote(name), join(searched, " or "));
    }
    throw bad_input("{} is not a file, nor a saved run in {}{}", quote(name), join(searched, " or "), daemon_answer);
}

/// Hidden files, earlier versions, and the pictures and notes that people keep beside their results.
bool is_no_evidence(const Path& path) {
    constexpr std::array<std::string_view, 10> kEndings{".old", ".bak", ".orig", "~",    ".html",
                                                        ".htm", ".svg", ".png",  ".pdf", ".md"};
    const std::string name = lower_case(path.filename().native());
    return name.starts_with('.') || name == "thumbs.db" || name == "desktop.ini" ||
           std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

NamedResult read_folder(const std::string& name, const Path& folder, ReadOptions options) {
    if (access(folder.c_str(), R_OK | X_OK) != 0) {
        throw bad_input("cannot read {}: {}", quote(folder.native()), errno_text());
    }
    options.label.clear();
    std::vector<NamedResult> runs;
    std::vector<std::string> subfolders;
    for (const std::string& entry : list_folder(folder)) {
        const Path path = folder / entry;
        std::error_code ignored;
        if (is_no_evidence(path) || std::filesystem::is_other(path, ignored)) {
            continue;
        }
        if (std::filesystem::is_directory(path, ignored)) {
            subfolders.push_back(quote(path.native()));
        } else if (runs.size() == kMostRounds) {
            throw bad_input("{} holds more than the limit of {} runs", quote(name), kMostRounds);
        } else {
            // Passing over a damaged run could turn a gate's failure into a pass.
            try {
                runs.push_back({path, read_input_file(path, options)});
            } catch (const Error& error) {
                throw bad_input("{}\nevery file in {} counts as a run, so mend it or move it out", error.what(),
                                quote(name));
            }
        }
    }
    if (runs.empty()) {
        throw bad_input("{} holds no runs{}", quote(name),
                        subfolders.empty() ? "" : "; name a folder in it, such as " + subfolders.front());
    }
    return gather_rounds(name, std::move(runs));
}

/// Reads a file or a folder, which may have @2, @ns or @2@ns after it. Nothing if there is none of that name.
std::optional<NamedResult> read_path(const std::string& argument, ReadOptions options) {
    std::string path = argument;
    std::error_code ignored;
    while (!std::filesystem::exists(path, ignored)) {
        const std::size_t at = path.rfind('@');
        if (at == std::string::npos) {
            return std::nullopt;
        }
        const std::string suffix = path.substr(at + 1);
        path.resize(at);
        if (const auto unit_ns = unit_named(suffix)) {
            options.unit_ns = unit_ns;
        } else if (const std::int64_t run = to_integer(suffix).value_or(0); run > 0) {
            options.run = run;
            options.label = label_of_file(path) + "@" + suffix;
        } else {
            return std::nullopt;
        }
    }
    return std::filesystem::is_directory(path, ignored) ? read_folder(argument, path, options)
                                                        : NamedResult{argument, read_input_file(path, options)};
}

}  // namespace

void add_reading_flags(Command& program, ReadOptions& options) {
    const auto set_unit = [&options](std::string_view text) {
        options.unit_ns = unit_named(text);
        if (!options.unit_ns) {
            throw bad_input("{} is not one of ns, us, ms, s", quote(text));
        }
    };
    const auto set_run = [&options](std::string_view text) { options.run = parse_integer(text, 1, kMostRunsInFile); };
    const auto set_column = [&options](std::string_view text) { options.column = text; };
    const auto set_mark = [&options](std::string_view text) {
        const bool is_point =
            text == "." || (text != "," && parse_choice(lower_case(text), {"point", "comma"}) == "point");
        options.decimal_mark = is_point ? '.' : ',';
    };
    for (Command& command : program.subcommands) {
        if (std::ranges::count(command.settings, "RESULT", &Setting::name) > 0) {
            append(
                command.settings,
                {{"unit", "ns|us|ms|s", "The unit of files that state none; FILE@ns gives it for one file", set_unit},
                 {"run", "N", "Which run of a file that holds several; FILE@N chooses for one file", set_run},
                 {"column", "NAME|N", "Which column of a table holds the samples, by its heading or from 1",
                  set_column},
                 {"decimal", "point|comma", "The decimal mark of files whose numbers do not show it", set_mark}});
            append(command.settings, packet_file_settings(options));
        }
    }
}

NamedResult read_result_argument(const Context& context, const std::string& argument) {
    constexpr std::string_view kNamedLive = "live:";
    if (argument == "live" || (argument.starts_with(kNamedLive) && argument != kNamedLive)) {
        Client client(context.folders.run);
        client.select(argument == "live" ? "" : argument.substr(kNamedLive.size()));
        return {argument, client.histogram()};
    }
    if (const auto query = history_argument(argument)) {
        return {argument, read_history(context, *query).result};
    }
    if (argument == "-") {
        return {argument,
                with_context("standard input", [&] { return read_packed_result(STDIN_FILENO, context.reading); })};
    }
    if (auto result = read_path(argument, context.reading)) {
        return std::move(*result);
    }
    const bool is_path = argument.find('/') != std::string::npos;
    return {argument, is_path ? read_result_file(argument) : read_saved_run(context, argument)};
}

Setting results_setting(std::vector<std::string>& arguments) {
    const auto add = [&arguments](std::string_view text) { arguments.emplace_back(text); };
    return {"RESULT", "", kResultArgumentHelp, add, Setting::Kind::kArguments, true};
}

std::vector<NamedResult> read_result_arguments(const Context& context, const std::vector<std::string>& arguments) {
    std::vector<NamedResult> runs;
    for (const std::string& name : arguments) {
        // Standard input can be read only once, and the live result moves on between two readings.
        const auto earlier = std::ranges::find(runs, name, &NamedResult::name);
        if (auto query = history_argument(name); query && arguments.size() > 1) {
            query->days = true;
            HistorySpan span = read_history(context, *query);
            runs.push_back(gather_days(name, std::move(span.result), std::move(span.days)));
        } else {
            runs.push_back(earlier == runs.end() ? read_result_argument(context, name) : *earlier);
        }
    }
    require_enough_days(runs);
    return runs;
}

}  // namespace bc635::cli
