#include <memory>

#include "analysis/views/exports.hpp"
#include "analysis/views/rounds_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/result_output.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

struct ShowArguments {
    std::string result;
    std::string format = "text";
    ResultStyle style;
};

int run_show(const Context& context, const ShowArguments& arguments) {
    if (context.json && arguments.format != "text") {
        throw bad_input("--json and --format {} both choose the output; give one", arguments.format);
    }
    const bool rows_are_chosen =
        arguments.style.buckets != RowScale::kFitted && arguments.style.buckets != RowScale::kOneMicrosecond;
    if (arguments.format == "cyclictest" && rows_are_chosen) {
        throw bad_input("cyclictest's rows are always 1us wide; leave out --buckets");
    }
    const NamedResult run = read_result_argument(context, arguments.result);
    const Result& result = run.result;
    if (arguments.format == "text") {
        print_result(context, result, arguments.style);
        print(context.json ? "" : format_rounds(run));
        return kExitDone;
    }
    std::vector<std::string> warnings = result.warnings;
    print(arguments.format == "csv" ? format_csv(result, arguments.style.buckets)
                                    : format_cyclictest(result, warnings));
    for (const std::string& warning : warnings) {
        warn(warning);
    }
    return kExitDone;
}

}  // namespace

Command show_command(const Context& context) {
    const auto arguments = std::make_shared<ShowArguments>();
    const auto set_format = [arguments](std::string_view text) {
        arguments->format = parse_choice(text, {"text", "cyclictest", "csv"});
    };
    Command command{
        .name = "show",
        .help = "Print one result, or convert it",
        .examples = {"bc635ctl show run.json", "bc635ctl show run.json --format csv"},
        .settings = {argument_setting("RESULT", kResultArgumentHelp, arguments->result),
                     {"format", "text|cyclictest|csv", "For people, plot scripts or spreadsheets", set_format}},
        .run = [&context, arguments] { return run_show(context, *arguments); }};
    append(command.settings, result_style_settings(arguments->style));
    return command;
}

}  // namespace bc635::cli
