#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "analysis/report/report.hpp"
#include "analysis/views/qualification_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/gate_flags.hpp"
#include "cli/common/output_folder.hpp"
#include "cli/common/terminal.hpp"
#include "cli/qualify/phases.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

constexpr std::string_view kDefaultDeadline = "max=1ms";
/// No flag gives this threshold, so it tells "not given" from --spike off.
constexpr std::int64_t kThresholdFromLimits = 0;

struct QualifyArguments {
    QualifyPlan plan;
    std::vector<GateLimit> limits;
};

std::vector<std::string> parse_stock_loads(std::string_view text) {
    std::vector<std::string> chosen;
    for (const std::string_view name : is_word(text, "none") ? std::vector<std::string_view>{} : split(text, ',')) {
        if (const std::string load = parse_choice(trim(name), stock_load_names());
            std::ranges::count(chosen, load) == 0) {
            chosen.push_back(load);
        }
    }
    return chosen;
}

std::vector<Setting> qualify_settings(QualifyArguments& arguments) {
    using Text = std::string_view;
    QualifyPlan& plan = arguments.plan;
    plan.run.options.spike_ns = kThresholdFromLimits;
    Setting limit = limits_setting("limit", "The deadline, such as 200us, or limits as for check; max=1ms by default",
                                   LimitOn::kFigure, arguments.limits);
    limit.apply = [add = limit.apply](Text text) {
        add(!text.empty() && is_digit(text[0]) ? "max=" + std::string(text) : std::string(text));
    };
    std::vector<Setting> settings{
        limit,
        output_folder_setting("qualify", "report.html and the results", plan.folder),
        {"loads", "LIST", "Only these of stress-ng's loads cpu, memory, disk, scheduler and network; or none",
         [&](Text text) { plan.stock_loads = parse_stock_loads(text); }}};
    append(settings, run_plan_settings(plan.run, "How long to take in all; 1m by default"));
    std::ranges::find(settings, "load", &Setting::name)->help =
        "A shell command to measure under, as one more phase, 'own'";
    std::ranges::find(settings, "spike", &Setting::name)->help =
        "Explain each sample above this, or 'off'; by default half the deadline, and at most 500us";
    return settings;
}

int run_qualify(const Context& context, QualifyArguments& arguments) {
    QualifyPlan& plan = arguments.plan;
    const bool default_limit = arguments.limits.empty();
    const std::vector<GateLimit> limits =
        default_limit ? parse_limits(kDefaultDeadline, LimitOn::kFigure) : arguments.limits;
    if (plan.run.options.spike_ns == kThresholdFromLimits) {
        plan.run.options.spike_ns = spike_threshold_for(limits);
    }
    const auto phases = static_cast<std::int64_t>(1 + plan.stock_loads.size() + (plan.run.load.empty() ? 0 : 1));
    if (const std::int64_t least_ns = phases * std::max(period_of(plan.run), 150 * kMillisecond);
        plan.run.duration_ns < least_ns) {
        throw bad_input("--duration is that of all {} phases, so give at least {}", phases, format_duration(least_ns));
    }
    std::signal(SIGPIPE, SIG_IGN);  // A closed pipe for the progress must not end the run.
    StopRequest stop;
    const Fd lock = claim_qualify_folder(plan.folder);
    const Path page = plan.folder / kQualifyPage;
    announce(fmt::format("qualifying for {}, into {}", format_duration(plan.run.duration_ns.value_or(0)),
                         quote(page.native())));
    const Value findings = doctor_findings();
    munlockall();  // The doctor has tried locking.

    Qualification qualification = judge_phases(measure_phases(plan, stop), limits);
    qualification.default_limit = default_limit;
    qualification.findings = findings;
    qualification.sum.label = plan.run.options.label;
    write_output_file(page, html_qualification(qualification));
    if (context.json) {
        print_json(to_value(qualification).set("report", page.native()));
    } else {
        print(fmt::format("report: {}\n{}", printable(page.native()), format_qualification(qualification)));
    }
    return exit_status_of(qualification.gate);
}

}  // namespace

Command qualify_command(const Context& context) {
    const auto arguments = std::make_shared<QualifyArguments>();
    return {.name = "qualify",
            .help = "Find out whether this machine is fit for a deadline, idle and under load",
            .examples = {"bc635ctl qualify --limit 200us --duration 1h --output fit"},
            .settings = qualify_settings(*arguments),
            .run = [&context, arguments] { return run_qualify(context, *arguments); }};
}

}  // namespace bc635::cli
