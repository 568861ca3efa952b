#include <unistd.h>

#include <algorithm>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/stop_at.hpp"
#include "cli/common/terminal.hpp"
#include "cli/cyclictest/display.hpp"
#include "cli/cyclictest/json_file.hpp"
#include "cli/cyclictest/plan.hpp"
#include "engine/measure/session.hpp"
#include "engine/system/signals.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

class CyclictestRun {
public:
    /// Throws Error, before anything is measured, for a plan that cannot work or a file that cannot be written.
    CyclictestRun(CyclictestFlags flags, std::string command) : flags_(std::move(flags)), command_(std::move(command)) {
        hold(json_file_, flags_.json_file);
        hold(histogram_file_, flags_.rows > 0 ? flags_.histogram_file : Path());
        for (SamplerPlan& sampler : plan_.options.threads.samplers) {
            sampler.tap = &logs_.emplace_back(flags_, limit_);
        }
    }

    int run() {
        StopRequest stop;
        Result result = run_measurement(plan_, stop,
                                        {.started = [this](const Result& start) { display_.start(start); },
                                         .progressed = [this](const Result& so_far) { return follow(so_far); },
                                         .tripped =
                                             [this](Result& stopped, const std::function<std::string()>& trace) {
                                                 save_stopped_trace(plan_.options, stopped, trace);
                                             },
                                         .glanced = [this](const Session& session) { return glance(session); },
                                         .stopped = [this](const Session& session) { add_unended_stalls(session); }});
        const bool has_loops = std::ranges::any_of(logs_, &ThreadLog::is_full);
        const bool has_end = flags_.loops > 0 || plan_.duration_ns;
        const bool has_duration = plan_.duration_ns && result.complete;
        result.complete = !limit_.is_hit() && (!has_end || has_loops || has_duration);
        if (limit_.is_hit() && !plan_.options.stop_at_ns) {
            result.warnings.emplace_back("the run was stopped at the limit of -b");
        }
        const int status = limit_.is_hit() ? kExitCheckFailed : kExitDone;
        deliver(result, status);
        return status;
    }

private:
    /// It stays empty for standard output.
    static void hold(std::optional<OutputFile>& file, const Path& path) {
        if (!path.empty() && path != "-" && !leads_to(path, STDOUT_FILENO)) {
            file.emplace(path, OutputFile::Old::kDrop);
        }
    }

    bool follow(const Result& so_far) {
        display_.follow(so_far);
        const auto warning = output_.keep_current([&] {
            Result saved = so_far;
            saved.complete = saved.complete && flags_.loops == 0;
            return saved;
        });
        if (warning) {
            display_.warn_of(*warning);
        }
        return true;
    }

    void name_threads(const Session& session) {
        for (std::size_t number = 0; number < logs_.size(); ++number) {
            display_.name_thread(number, session.samplers()[number]->thread().id());
        }
    }

    bool glance(const Session& session) {
        name_threads(session);
        if (signalfd_siginfo request{}; read(status_requests_.get(), &request, sizeof request) > 0) {
            display_.tell_status();
        }
        display_.refresh();
        return !limit_.is_hit() && !has_had_its_loops() && !display_.failure();
    }

    /// The first thread to have its loops ends the run. Those of its interval get a moment to have theirs.
    bool has_had_its_loops() {
        constexpr std::int64_t kGraceNs = 300 * kMillisecond;
        if (std::ranges::none_of(logs_, &ThreadLog::is_full)) {
            return false;
        }
        const std::int64_t now = now_ns(CLOCK_MONOTONIC);
        first_full_ns_ = std::min(first_full_ns_, now);
        const auto& samplers = plan_.options.threads.samplers;
        return samplers.back().period_ns != samplers.front().period_ns || now - first_full_ns_ >= kGraceNs ||
               std::ranges::all_of(logs_, &ThreadLog::is_full);
    }

    /// The result has the stall of a thread that never came back, and the printed figures must have it too.
    void add_unended_stalls(const Session& session) {
        name_threads(session);
        for (std::size_t number = 0; number < logs_.size(); ++number) {
            if (const std::int64_t late_ns = session.samplers()[number]->recorder().overdue_ns(); late_ns > 0) {
                logs_[number].see(late_ns);
            }
        }
    }

    /// One that fails costs none of the others.
    void deliver(const Result& result, int status) {
        std::exception_ptr failure;
        const auto attempt = [&](const auto& action) {
            try {
                action();
            } catch (const Error&) {
                failure = std::current_exception();
            }
        };
        const auto write = [&](std::optional<OutputFile>& file, const std::string& text) {
            attempt([&] { file ? file->write(text) : display_.put(text); });
        };
        attempt([&] { output_.save(result); });
        display_.finish(result);
        if (!flags_.json_file.empty()) {
            write(json_file_, format_cyclictest_json(flags_, command_, result, logs_, status));
        }
        if (flags_.rows > 0) {
            write(histogram_file_, display_.histogram());
        } else if (flags_.quiet) {
            display_.put(display_.summary());
        }
        if (flags_.break_above > 0) {
            display_.put(display_.break_lines(limit_.is_hit()));
        }
        if (failure || display_.failure()) {
            std::rethrow_exception(failure ? failure : display_.failure());
        }
    }

    CyclictestFlags flags_;
    std::string command_;
    Fd status_requests_ = divert_signals(signal_set({SIGUSR1}));
    RunPlan plan_ = plan_cyclictest(flags_);
    RunOutput output_{flags_.output};
    std::optional<OutputFile> json_file_;
    std::optional<OutputFile> histogram_file_;
    BreakLimit limit_{flags_};
    std::deque<ThreadLog> logs_;
    CyclictestDisplay display_{flags_, logs_};
    std::int64_t first_full_ns_ = kUnbounded;
};

}  // namespace

Command cyclictest_command(const Context& context) {
    const auto given = std::make_shared<std::vector<std::string>>();
    Command command{.name = "cyclictest",
                    .help = "Measure with cyclictest's flags, and print as it does",
                    .examples = {"bc635ctl cyclictest -m -Sp90 -i200 -h400 -q -D10"}};
    command.take_words = [given](const std::vector<std::string>& all) { *given = all; };
    command.run = [&context, given, examples = command.examples] {
        if (context.json) {
            throw bad_input("cyclictest's --json follows the command, and names a file: --json=FILE, or --json=-");
        }
        CyclictestFlags flags = parse_cyclictest_flags(*given);
        if (flags.wants_help || flags.wants_version) {
            print(flags.wants_help ? cyclictest_help() + '\n' + format_examples(examples)
                                   : "bc635-cyclictest " BC635_VERSION "\n");
            return kExitDone;
        }
        return CyclictestRun(std::move(flags), "bc635-cyclictest " + join(*given, " ")).run();
    };
    return command;
}

}  // namespace bc635::cli
