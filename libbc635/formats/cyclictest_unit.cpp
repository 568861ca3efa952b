#include "libbc635/formats/cyclictest_unit.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"

namespace bc635 {
namespace {

/// -N may stand among other flags that take no value, as in -qmN.
bool asks_for_nanoseconds(std::string_view flags) {
    constexpr std::string_view kWithoutValue = "mMnqrRsSuUvxBCEfIPwWz";
    flags = flags.substr(0, flags.find_first_of("|;&>#"));
    for (auto word = take_word(flags); !word.empty(); word = take_word(flags)) {
        const std::size_t other = word.find_first_not_of(kWithoutValue, 1);
        if (word.starts_with("--ns") || (word[0] == '-' && other != std::string_view::npos && word[other] == 'N')) {
            return true;
        }
    }
    return false;
}

std::string without_tabs(std::string_view line) {
    constexpr std::size_t kTabStop = 8;
    std::string spaced;
    for (const char c : line) {
        spaced.append(c == '\t' ? kTabStop - spaced.size() % kTabStop : 1, c == '\t' ? ' ' : c);
    }
    return spaced;
}

/// Min is 7 wide and Max 8. Avg is 5 wide, and 8 with -N; the oldest releases have no -N, and make all 8 wide.
/// Nothing if the blanks were collapsed, or the figures fill their places.
std::optional<std::int64_t> unit_by_widths(std::string_view line) {
    const auto [max_width, max_padding] = width_and_padding(line, "Max:");
    const std::size_t max_digits = max_width - max_padding;
    // An editor may have put several blanks for each.
    const std::size_t scale = max_digits > 0 && max_digits < 8 ? max_padding / (8 - max_digits) : 0;
    const auto is_wide = [&](std::string_view label, std::size_t wanted) {
        const auto [width, padding] = width_and_padding(line, label);
        return width > 0 && padding == scale * (wanted - std::min(wanted, width - padding));
    };
    if (scale == 0 || !is_wide("Max:", 8)) {
        return std::nullopt;
    }
    const bool is_narrow = is_wide("Avg:", 5) && is_wide("Act:", 5);
    const bool is_broad = is_wide("Avg:", 8) && is_wide("Act:", 8);
    if (is_wide("Min:", 7) && is_narrow != is_broad) {
        return is_broad ? 1 : kMicrosecond;
    }
    return is_wide("Min:", 8) && !is_wide("Min:", 7) ? std::optional(kMicrosecond) : std::nullopt;
}

bool is_cyclictest_greeting(std::string_view line) {
    return has_text(line, "cpu_dma_latency");
}

std::optional<std::string_view> cyclictest_flags(std::string_view line) {
    constexpr std::string_view kName = "cyclictest";
    for (std::size_t at = line.find(kName); at != std::string_view::npos; at = line.find(kName, at + 1)) {
        const std::string_view rest = line.substr(at + kName.size());
        if (trim(rest).starts_with('-') && is_blank(rest[0])) {
            return rest;
        }
    }
    return std::nullopt;
}

}  // namespace

bool announces_cyclictest(std::string_view line) {
    return is_cyclictest_greeting(line) || cyclictest_flags(line);
}

std::pair<std::size_t, std::size_t> width_and_padding(std::string_view line, std::string_view label) {
    const std::size_t at = line.find(label);
    const std::string_view field = at == std::string_view::npos ? "" : line.substr(at + label.size());
    const std::size_t padding = std::min(field.find_first_not_of(" \t"), field.size());
    return {std::min(field.find_first_not_of("-0123456789", padding), field.size()), padding};
}

CyclictestUnit::CyclictestUnit(const Surroundings& around, std::string_view own_line)
    : given_ns_(around.options.unit_ns) {
    for (const LinesAbove::Line& line : around.above.lines()) {
        look_at(line.text);
    }
    if (!own_line.empty() && has_summary_) {
        shown_ns_.reset();
    }
    look_at(own_line);
}

void CyclictestUnit::look_at(std::string_view line) {
    const auto flags = cyclictest_flags(line);
    if (flags || (has_summary_ && is_cyclictest_greeting(line))) {
        shown_ns_ = flags && asks_for_nanoseconds(*flags) ? std::optional<std::int64_t>(1) : std::nullopt;
        has_summary_ = false;
    } else if (has_text(line, "Max:") && has_text(line, "Act:")) {
        const auto by_widths = unit_by_widths(without_tabs(line));
        shown_ns_ = by_widths ? by_widths : shown_ns_;
        has_summary_ = true;
    }
}

void CyclictestUnit::check(Result& result, bool is_histogram) const {
    constexpr std::int64_t kFastestWakeUpNs = 50;
    static constexpr std::int64_t kDoubtfulMinimumNs = 200 * kMicrosecond;
    const auto is_too_fast = [](const Series& one) { return one.mean_ns && *one.mean_ns < kFastestWakeUpNs; };
    const auto is_slow = [](const Series& one) { return one.min_ns >= kDoubtfulMinimumNs; };
    const auto is_fast = [](const Series& one) { return one.min_ns && *one.min_ns < kDoubtfulMinimumNs; };
    if (shown_ns_) {
        return;
    }
    // --unit reaches every file of a command, and may be meant for a list of samples beside this one.
    if (given_ns_ == 1 && std::ranges::any_of(result.series, is_too_fast)) {
        add_warning(result,
                    "the figures are too small for nanoseconds; if --unit ns is meant for another file, write FILE@ns");
    } else if (given_ns_ > kMicrosecond) {
        add_warning(
            result,
            "cyclictest counts in us or ns, so --unit was not applied and the figures were read as microseconds");
    } else if (!given_ns_ && std::ranges::any_of(result.series, is_slow) &&
               std::ranges::none_of(result.series, is_fast)) {
        if (!is_histogram || has_summary_) {
            throw bad_input(
                "the figures are large for microseconds, and nothing shows whether cyclictest ran with -N; "
                "give --unit ns or --unit us");
        }
        add_warning(result, "the figures were read as microseconds; if cyclictest ran with -N, give --unit ns");
    }
}

}  // namespace bc635
