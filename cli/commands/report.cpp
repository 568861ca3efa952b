#include "analysis/report/report.hpp"

#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/gate_flags.hpp"
#include "cli/common/history_link.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/result_argument.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

struct ReportArguments {
    std::vector<std::string> results;
    Path output;
    std::string format;
    ReportOptions options;
};

Setting report_output_setting(ReportArguments& arguments) {
    Setting setting = output_setting(arguments.output);
    setting.placeholder = "FILE.html|FILE.svg";
    setting.help = "The file to write; its ending chooses the format";
    setting.required = true;
    setting.apply = [&arguments, check_path = setting.apply](std::string_view text) {
        const std::string ending = lower_case(Path(text).extension().native());
        if (ending != ".html" && ending != ".htm" && ending != ".svg") {
            throw bad_input("{} must end in .html or .svg", quote(text));
        }
        arguments.format = ending == ".svg" ? "svg" : "html";
        check_path(text);
    };
    return setting;
}

std::vector<Setting> report_settings(ReportArguments& arguments) {
    ReportOptions& options = arguments.options;
    const auto set_scale = [&options](std::string_view text) {
        const std::string name = parse_choice(text, {"auto", "linear", "log"});
        options.scale = name == "auto"  ? LatencyScale::kFitted
                        : name == "log" ? LatencyScale::kLog
                                        : LatencyScale::kLinear;
    };
    return {results_setting(arguments.results),
            report_output_setting(arguments),
            {"title", "TEXT", "The heading", [&options](std::string_view text) { options.title = text; }},
            {"label", "TEXT", "What to call a result; give it once for each",
             [&options](std::string_view text) { options.labels.emplace_back(text); }, Setting::Kind::kValues},
            series_setting("Only these series, as for compare", options.comparing.series),
            switch_setting("every-cpu", "Draw each CPU apart, also for several results", options.every_cpu),
            {"axis", "auto|linear|log", "The scale of latency; auto is linear unless the tail is long", set_scale},
            force_verdict_setting(options.comparing)};
}

/// A column has every series, so many CPUs get fewer columns.
int columns_for(const Result& result) {
    constexpr std::size_t kMostCells = 12'000;
    return static_cast<int>(std::clamp<std::size_t>(kMostCells / (result.series.size() + 1), 24, 400));
}

int run_report(const Context& context, const ReportArguments& arguments) {
    std::vector<NamedResult> runs = read_result_arguments(context, arguments.results);
    ReportOptions options = arguments.options;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        if (std::optional<HistoryQuery> query = history_argument(arguments.results[i])) {
            query->columns = columns_for(runs[i].result);
            options.spans[i] = read_history(context, *query);
        }
    }
    const auto write = arguments.format == "svg" ? svg_report : html_report;
    write_output_file(arguments.output, write(std::move(runs), options));
    if (context.json) {
        print_json(Value::Object{{"output", arguments.output.native()}, {"format", arguments.format}});
    }
    return kExitDone;
}

}  // namespace

Command report_command(const Context& context) {
    const auto arguments = std::make_shared<ReportArguments>();
    return {
        .name = "report",
        .help = "Plot results in one HTML or SVG file; the first is the baseline",
        .examples = {"bc635ctl report before.json after.json --output change.html",
                     "bc635ctl report history:-7d.. --output week.html"},
        .settings = report_settings(*arguments),
        .run = [&context, arguments] { return run_report(context, *arguments); },
    };
}

}  // namespace bc635::cli
