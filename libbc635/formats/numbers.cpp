#include "libbc635/formats/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/lines.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// A table may have an index and a summary beside its series.
constexpr std::size_t kMostValuesInLine = kMostSeries + 2;
constexpr std::size_t kLongestNumber = 64;

Error too_many_values() {
    return bad_input("it has more than the limit of {} columns", format_count(kMostSeries));
}

constexpr char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

std::string_view without_sign(std::string_view text) noexcept {
    return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

/// Whether the digits stand in threes, with one kind of separator.
bool is_grouped(std::string_view text, char separator) noexcept {
    if (text.size() < 5 || text.size() % 4 == 0 || text[0] == '0') {
        return false;
    }
    for (std::size_t i = 0; i < text.size(); ++i) {
        if ((text.size() - i) % 4 == 0 ? text[i] != separator : !is_digit(text[i])) {
            return false;
        }
    }
    return true;
}

/// The decimal mark that this number proves, or 0.
char proven_mark(std::string_view text) noexcept {
    text = without_sign(text);
    const std::size_t last = text.find_last_of(".,");
    if (last == std::string_view::npos || text.find_first_not_of("0123456789.,eE+-' ") != std::string_view::npos) {
        return 0;
    }
    const bool is_repeated = text.find(text[last]) != last;
    if (is_grouped(text, text[last])) {
        return is_repeated ? other_mark(text[last]) : '\0';
    }
    return is_repeated ? '\0' : text[last];
}

Error ambiguous_mark(char mark, std::string_view text) {
    return bad_input("the '{}' in {} may be a decimal mark or stand between thousands; give --decimal point or comma",
                     mark, quote(text));
}

Error out_of_range(std::string_view value, std::int64_t unit_ns) {
    return bad_input("{} x {} is beyond the limit of 126 years", value, format_duration(unit_ns));
}

}  // namespace

bool starts_with_number(std::string_view text) noexcept {
    text = without_sign(text);
    return !text.empty() && is_digit(text[0]);
}

bool is_remark(std::string_view text) noexcept {
    constexpr std::array<std::string_view, 11> kStarts{"#", "<", "(", "[", "//", "!", "*", "--", "->", "=", "\u2190"};
    return std::ranges::any_of(kStarts, [&](std::string_view start) { return text.starts_with(start); }) ||
           (text.size() > 2 && text[1] == ' ' && has_text(",;-", text.substr(0, 1)) && !is_digit(text[2]));
}

bool is_failed_formula(std::string_view text) noexcept {
    constexpr std::array<std::string_view, 6> kCodes{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
    return std::ranges::any_of(kCodes, [&](std::string_view code) { return text.starts_with(code); });
}

void read_counts(std::string_view text, Counts& counts) {
    constexpr std::ptrdiff_t kMostDigits = 18;
    constexpr std::string_view kEmptyCell = "000000\t";
    counts.clear();
    const char* at = text.data();
    const char* const end = at + text.size();
    while (counts.size() <= kMostValuesInLine) {
        // Most of a large cyclictest file is this cell.
        if (end - at >= std::ssize(kEmptyCell) && std::memcmp(at, kEmptyCell.data(), kEmptyCell.size()) == 0) {
            counts.push_back(0);
            at += kEmptyCell.size();
            continue;
        }
        while (at != end && is_blank(*at)) {
            ++at;
        }
        const char* const start = at;
        std::uint64_t value = 0;
        for (; at != end && is_digit(*at); ++at) {
            value = value * 10 + (*at - '0');
        }
        if (at == start) {
            return;
        }
        if (at - start > kMostDigits || (at != end && !is_blank(*at) && !is_remark({at, end}))) {
            std::string_view rest(start, end);
            throw bad_input("{} is not a whole number of at most {} digits", quote(take_word(rest)), kMostDigits);
        }
        counts.push_back(static_cast<std::int64_t>(value));
        at += at != end && is_blank(*at) ? 1 : 0;
    }
    throw too_many_values();
}

std::vector<std::string_view> leading_values(std::string_view text) {
    std::vector<std::string_view> values;
    for (auto word = take_word(text); word == "-" || starts_with_number(word); word = take_word(text)) {
        if (values.size() == kMostValuesInLine) {
            throw too_many_values();
        }
        values.push_back(word);
    }
    return values;
}

std::uint64_t parse_grouped_count(std::string_view text, std::string_view what) {
    std::string digits(text);
    // A comma is taken only between thousands, since elsewhere it may be a decimal mark.
    if (is_grouped(text, ',')) {
        std::erase(digits, ',');
    }
    const std::int64_t count = to_integer(digits).value_or(-1);
    return count >= 0 ? count : throw bad_input("{} is not {}", quote(text), what);
}

std::int64_t scaled_ns(std::int64_t value, std::int64_t unit_ns) {
    std::int64_t ns = 0;
    // The margin leaves room for the high edge of the value's bucket.
    if (__builtin_mul_overflow(value, unit_ns, &ns) || ns > kLargestValueNs - kDay || ns < kDay - kLargestValueNs) {
        throw out_of_range(std::to_string(value), unit_ns);
    }
    return ns;
}

std::int64_t scaled_ns(double value, std::int64_t unit_ns) {
    const double ns = value * static_cast<double>(unit_ns);
    if (std::fabs(ns) > static_cast<double>(kLargestValueNs - kDay)) {
        throw out_of_range(fmt::format("{}", value), unit_ns);
    }
    return std::llround(ns);
}

std::optional<std::int64_t> unit_named(std::string_view name) {
    constexpr std::size_t kLongestName = 16;
    constexpr std::array<std::pair<std::string_view, std::int64_t>, 10> kPrefixes{{{"", kSecond},
                                                                                   {"mu", kMicrosecond},
                                                                                   {"m", kMillisecond},
                                                                                   {"milli", kMillisecond},
                                                                                   {"u", kMicrosecond},
                                                                                   {"\u00b5", kMicrosecond},
                                                                                   {"\u03bc", kMicrosecond},
                                                                                   {"micro", kMicrosecond},
                                                                                   {"n", 1},
                                                                                   {"nano", 1}}};
    const std::string lower = lower_case(name.substr(0, kLongestName));
    for (const auto& [prefix, ns] : kPrefixes) {
        const std::string_view rest = lower.starts_with(prefix) ? std::string_view(lower).substr(prefix.size()) : "";
        if (rest == "s" || rest == "sec" || rest == "secs" || rest == "second" || rest == "seconds") {
            return ns;
        }
    }
    return std::nullopt;
}

std::optional<std::int64_t> unit_of_heading(std::string_view heading) {
    constexpr std::string_view kBreaks = "_- \t([/\"";
    heading = heading.substr(0, heading.find_last_not_of(")]\",;:. \t") + 1);
    const std::string_view last = heading.substr(heading.find_last_of(kBreaks) + 1);
    const auto unit_ns = unit_named(last);
    if (unit_ns != kSecond) {
        return unit_ns;
    }
    // "Seconds" may be only the end of the unit.
    heading.remove_suffix(last.size());
    heading = heading.substr(0, heading.find_last_not_of("_- \t") + 1);
    const std::string before = lower_case(heading.substr(heading.find_last_of(kBreaks) + 1));
    if (const auto whole_ns = unit_named(before + "s")) {
        return whole_ns;
    }
    const bool is_other = has_text(" per pico femto centi deci kilo mikro micr mic mili nan p ", " " + before + " ");
    return is_other ? std::nullopt : unit_ns;
}

void NumberStyle::learn_mark(std::string_view text) noexcept {
    mark_ = is_settled() ? mark_ : proven_mark(text);
}

void NumberStyle::learn(std::string_view text) noexcept {
    text = without_sign(text);
    if (std::ranges::all_of(text, is_digit)) {
        has_short_whole_ = has_short_whole_ || (!text.empty() && text.size() <= 3 && text != "0");
        has_long_whole_ = has_long_whole_ || text.size() > 3;
    } else {
        learn_mark(text);
        has_last_zero_ = has_last_zero_ || text.ends_with('0');
    }
}

/// With a decimal point, and nothing between the thousands.
std::string NumberStyle::plain(std::string_view text, bool is_whole) const {
    const char mark = is_settled() ? mark_ : usual_mark_;
    std::string number(text);
    for (const std::string_view space : {"\u00a0", "\u202f"}) {
        for (std::size_t at = number.find(space); at != std::string::npos; at = number.find(space, at)) {
            number.replace(at, space.size(), " ");
        }
    }
    const std::string whole_part(without_sign(number.substr(0, number.find(mark))));
    for (const char separator : {other_mark(mark), ' ', '\''}) {
        if (!is_grouped(whole_part, separator)) {
            continue;
        }
        if (separator == other_mark(mark) && !is_settled() && !is_whole) {
            throw ambiguous_mark(separator, text);
        }
        const auto whole_end = number.begin() + std::min(number.find(mark), number.size());
        number.erase(std::remove(number.begin(), whole_end, separator), whole_end);
    }
    if (number.find(other_mark(mark)) != std::string::npos) {
        throw bad_input(
            "{} is not a number with the decimal mark '{}', which the others have; see --decimal and --column",
            quote(text), mark);
    }
    std::ranges::replace(number, mark, '.');
    return number;
}

double NumberStyle::fraction(std::string_view text) const {
    const auto number = text.size() > kLongestNumber ? std::nullopt : to_number(plain(text, false));
    if (!number) {
        throw bad_input("{} is not a number", quote(text));
    }
    return *number;
}

std::int64_t NumberStyle::count(std::string_view text) const {
    if (!is_settled() && text.size() <= std::strlen("999,999") && is_grouped(text, usual_mark_)) {
        throw ambiguous_mark(usual_mark_, text);
    }
    const std::string digits = text.size() > kLongestNumber ? "" : plain(text, true);
    if (const std::int64_t whole = to_integer(digits).value_or(-1); whole >= 0) {
        return whole;
    }
    const double number = to_number(digits).value_or(-1);
    if (number < 0 || number > 0x1p53 || std::trunc(number) != number) {
        throw bad_input("{} is not a count", quote(text));
    }
    return static_cast<std::int64_t>(number);
}

std::int64_t NumberStyle::duration_ns(std::string_view text, std::int64_t unit_ns) const {
    const auto whole = to_integer(text);
    if (whole) {
        return scaled_ns(*whole, unit_ns);
    }
    if (!is_settled() && !has_long_whole_ && (unit_ns == 1 || (has_short_whole_ && has_last_zero_)) &&
        is_grouped(without_sign(text), usual_mark_)) {
        throw ambiguous_mark(usual_mark_, text);
    }
    // Most have a decimal point and nothing else.
    const auto simple = (is_settled() ? mark_ : usual_mark_) == '.' ? to_number(text) : std::nullopt;
    return scaled_ns(simple ? *simple : fraction(text), unit_ns);
}

}  // namespace bc635
