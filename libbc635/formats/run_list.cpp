#include "libbc635/formats/run_list.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

std::string describe_found_run(const FoundRun& run) {
    const std::string start = fmt::format("line {}: {}, ", run.line, run.format);
    if (!run.result) {
        return fmt::format("{}which cannot be read: {}", start, run.failure);
    }
    __uint128_t count = 0;
    bool is_counted = true;
    for (const Series& series : run.result->series) {
        count += series.count();
        is_counted = is_counted && series.is_counted();
    }
    return fmt::format(
        "{}{}{} series{}", start, run.result->label.empty() ? "" : quote(run.result->label) + ", ",
        run.result->series.size(),
        is_counted ? fmt::format(", {} samples", format_count(std::min<__uint128_t>(count, kUnbounded))) : "");
}

FoundRun outline_of(const FoundRun& run) {
    FoundRun outline{run.format, run.is_summary, run.line};
    if (run.result) {
        outline.result = Result{.conditions = Value::Object{{"tool", run.result->conditions["tool"]}}};
        outline.result->series = mapped(run.result->series, [](const Series& series) {
            return Series{.min_ns = series.min_ns, .max_ns = series.max_ns};
        });
    }
    return outline;
}

/// Live lines just above the histogram may be a little behind it. Any other summary of it has the very same extremes.
bool summarises(const FoundRun& summary, const FoundRun& full, bool is_live) {
    if (!summary.result || !full.result) {
        return !summary.result && is_live && summary.format.starts_with(full.format);
    }
    const auto fits = [&](const Series& part, const Series& whole) {
        return is_live ? !part.max_ns || (part.max_ns <= whole.max_ns && part.min_ns >= whole.min_ns)
                       : part.max_ns == whole.max_ns && part.min_ns == whole.min_ns;
    };
    return summary.result->conditions["tool"] == full.result->conditions["tool"] &&
           std::ranges::equal(summary.result->series, full.result->series, fits);
}

}  // namespace

void RunList::add(FoundRun run) {
    if (!empty() && run.is_summary && !last_.is_summary && (options_.prefer_table || summarises(run, last_, false))) {
        return;
    }
    if (!run.is_summary && last_.is_summary && options_.prefer_table) {
        listing_.clear();
    } else if (!run.is_summary && last_.is_summary && summarises(last_, run, run.adjoins)) {
        listing_.pop_back();
    }
    listing_.push_back(describe_found_run(run));
    last_ = outline_of(run);
    if (listing_.size() == options_.run.value_or(1)) {
        wanted_ = std::move(run);
    }
}

bool RunList::has_enough() const {
    return listing_.size() >= options_.run.value_or(kMostRunsInFile + 1) + (last_.is_summary ? 1 : 0);
}

Result RunList::take() {
    if (listing_.size() > kMostRunsInFile) {
        throw bad_input("it holds more than the limit of {} runs; split it", format_count(kMostRunsInFile));
    }
    if (options_.run && *options_.run > listing_.size()) {
        throw bad_input("there is no run {}; it holds {}:{}", *options_.run, listing_.size(), list());
    }
    if (!options_.run && listing_.size() > 1) {
        throw bad_input("it holds {} runs; choose one with --run N, or as FILE@N:{}", listing_.size(), list());
    }
    if (!wanted_.result) {
        throw bad_input("{}", wanted_.failure);
    }
    return std::move(*wanted_.result);
}

std::string RunList::list() const {
    constexpr std::size_t kMostListed = 50;
    std::string text;
    for (std::size_t i = 0; i < std::min(listing_.size(), kMostListed); ++i) {
        text += fmt::format("\n  {}. {}", i + 1, listing_[i]);
    }
    return listing_.size() > kMostListed ? fmt::format("{}\n  and {} more", text, listing_.size() - kMostListed) : text;
}

}  // namespace bc635
