#include "cli/cyclictest/display.hpp"

#include <unistd.h>

#include <algorithm>

#include "analysis/views/spike_text.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {

/// The widths of the threads' lines show their unit, but nothing in a table or in the lines of -v does.
constexpr const char* kNanosecondsNote = "# cyclictest -N\n";

void CyclictestDisplay::start(const Result& run) {
    if (flags_.nanoseconds && (flags_.verbose || (flags_.quiet && flags_.rows > 0 && flags_.histogram_file.empty()))) {
        put(kNanosecondsNote);
    }
    const bool names_cpus = !flags_.cpus.empty() && !flags_.smp;
    const std::string cpus_line = names_cpus ? fmt::format("Using {} cpus.\n", flags_.cpus.size()) : "";
    if (flags_.verbose) {
        put(fmt::format("{0}Max CPUs = {1}\nOnline CPUs = {2}\n{0}", cpus_line, sysconf(_SC_NPROCESSORS_CONF),
                        sysconf(_SC_NPROCESSORS_ONLN)));
    }
    if (!run.conditions["idle_limit_ns"].is_null()) {
        put("# /dev/cpu_dma_latency set to 0us\n");
    }
    for (const Series& series : run.series) {
        const ThreadSettings& own = series.thread.value();
        threads_.push_back({own.number, 0, own.priority, own.period_ns / kMicrosecond});
        if (flags_.verbose) {
            put(names_cpus && series.cpu ? fmt::format("Thread {} using cpu {}.\n", own.number, *series.cpu) : "");
            put(fmt::format("Thread {} Interval: {}\n", own.number, threads_.back().interval_us));
        }
    }
    const ThreadSettings& first = run.series.front().thread.value();
    policy_ = first.policy + (first.priority > 0 ? "" : "/other");
    drawn_ns_ = now_ns(CLOCK_MONOTONIC);
}

void CyclictestDisplay::follow(const Result& so_far) {
    if (const Value& smis = so_far.conditions["smi_count"]; flags_.counts_smis && smis.is_integer()) {
        layout_.smis = smis.as_integer();
    }
    for (; warned_ < so_far.warnings.size(); ++warned_) {
        warn_of(so_far.warnings[warned_]);
    }
}

void CyclictestDisplay::warn_of(std::string_view message) {
    warn(message);
    can_redraw_ = false;
}

void CyclictestDisplay::tell_status() {
    write_all(STDERR_FILENO, fmt::format("#{0:-<27}\n# cyclictest current status:\n{1}#{0:-<27}\n", "", summary()));
    can_redraw_ = false;
}

void CyclictestDisplay::refresh() {
    if (flags_.verbose) {
        print_samples();
        return;
    }
    std::uint64_t maxima = 0;
    for (const ThreadLog& log : logs_) {
        maxima += log.figures().maximum;
    }
    // A log cannot be redrawn, and must not be flooded.
    const bool is_due = is_terminal_ || now_ns(CLOCK_MONOTONIC) - drawn_ns_ >= kSecond;
    if (!flags_.quiet && is_due && (!flags_.refreshes_on_max || maxima > drawn_maxima_)) {
        drawn_maxima_ = maxima;
        draw();
    }
}

void CyclictestDisplay::finish(const Result& result) {
    // In a log of both streams the figures must come last, for `tail`. A terminal's lines are redrawn in their place.
    const bool draws = !flags_.verbose && !flags_.quiet;
    follow(result);
    if (flags_.verbose) {
        print_samples();
    } else if (draws && is_terminal_) {
        draw();
    }
    tell_what_figures_lack(result);
    if (draws && !is_terminal_) {
        draw();
    }
}

void CyclictestDisplay::tell_what_figures_lack(const Result& result) const {
    std::uint64_t missed = 0;
    std::uint64_t unprinted = 0;
    for (std::size_t number = 0; number < logs_.size(); ++number) {
        missed += result.series[number].missed;
        unprinted += flags_.verbose ? logs_[number].unprinted() : 0;
    }
    if (missed > 0) {
        warn(fmt::format("late wake-ups skipped {} of the intervals; only the result of --output counts those",
                         format_count(missed)));
    }
    if (unprinted > 0) {
        warn(fmt::format("-v left out {} samples, since its output was not read fast enough", format_count(unprinted)));
    }
    write_all(STDERR_FILENO, spike_headline(result));
}

void CyclictestDisplay::print_samples() {
    for (std::size_t number = 0; number < logs_.size(); ++number) {
        put(logs_[number].take_lines(number));
    }
}

void CyclictestDisplay::draw() {
    put(fmt::format("{}policy: {}: loadavg: {}          \n\n{}",
                    can_redraw_ ? fmt::format("\033[{}A", threads_.size() + 2) : "", policy_,
                    read_attribute("/proc/loadavg").value_or(""), summary()));
    can_redraw_ = is_terminal_;
    drawn_ns_ = now_ns(CLOCK_MONOTONIC);
}

std::string CyclictestDisplay::summary() const {
    std::string text;
    for (const CyclictestThread& thread : threads_) {
        text += format_cyclictest_line(thread, logs_[thread.number].figures(), layout_);
    }
    return text;
}

std::string CyclictestDisplay::histogram() const {
    std::vector<CyclictestColumn> columns;
    std::ranges::transform(logs_, std::back_inserter(columns), &ThreadLog::whole_column);
    return (flags_.nanoseconds && !flags_.histogram_file.empty() ? kNanosecondsNote : "") +
           format_cyclictest_table(columns, layout_);
}

std::string CyclictestDisplay::break_lines(bool was_hit) const {
    std::string text = "# Thread Ids:";
    for (const CyclictestThread& thread : threads_) {
        text += fmt::format(" {:05}", thread.id);
    }
    const auto maximum = [&](const CyclictestThread& thread) { return logs_[thread.number].figures().maximum; };
    const CyclictestThread worst = std::ranges::max(threads_, {}, maximum);
    return text + (was_hit ? fmt::format("\n# Break thread: {}\n# Break value: {}\n", worst.id, maximum(worst)) : "\n");
}

void CyclictestDisplay::put(std::string_view text) {
    try {
        print(text);
    } catch (const Error&) {
        failure_ = std::current_exception();
    }
}

}  // namespace bc635::cli
