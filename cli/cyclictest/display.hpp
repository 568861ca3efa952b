#pragma once

#include <bc635/result.hpp>

#include <deque>
#include <exception>
#include <string>
#include <vector>

#include "cli/common/context.hpp"
#include "cli/common/terminal.hpp"
#include "cli/cyclictest/thread_log.hpp"

namespace bc635::cli {

/// What cyclictest prints, on standard output. A failure to print is kept for the end, so that it costs no file.
class CyclictestDisplay {
public:
    /// Both must outlive it. There is a log for each series of the run.
    CyclictestDisplay(const CyclictestFlags& flags, std::deque<ThreadLog>& logs) : flags_(flags), logs_(logs) {}

    void start(const Result& run);
    void name_thread(std::size_t number, int id) { threads_[number].id = id; }
    /// Takes the count of SMIs, and prints the warnings that are new.
    void follow(const Result& so_far);
    /// Call it often. It prints the lines of -v, or the live lines when they are due.
    void refresh();
    /// The same at the end, whether they are due or not, and the last warnings.
    void finish(const Result& result);
    void warn_of(std::string_view message);
    /// The answer to SIGUSR1, on standard error.
    void tell_status();

    /// For when the samplers have ended: the lines of -q, the histogram, and what follows it under -b.
    std::string summary() const;
    std::string histogram() const;
    std::string break_lines(bool was_hit) const;

    void put(std::string_view text);
    std::exception_ptr failure() const { return failure_; }

private:
    void tell_what_figures_lack(const Result& result) const;
    void print_samples();
    void draw();

    const CyclictestFlags& flags_;
    std::deque<ThreadLog>& logs_;
    std::vector<CyclictestThread> threads_;
    CyclictestLayout layout_{flags_.rows, flags_.with_sum, flags_.nanoseconds};
    std::string policy_;
    bool is_terminal_ = screen().is_terminal;
    bool can_redraw_ = false;
    std::int64_t drawn_ns_ = 0;
    std::uint64_t drawn_maxima_ = 0;  ///< Their sum, which rises with any of them.
    std::size_t warned_ = 0;
    std::exception_ptr failure_;
};

}  // namespace bc635::cli
