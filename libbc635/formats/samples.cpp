#include "libbc635/formats/samples.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/cells.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/result/bucket_layout.hpp"

namespace bc635 {
namespace {

/// Whether these lines are prose below the samples, as in a mail: no sample follows, and none is missing.
bool is_text_below(const Lines& start) {
    for (Lines lines = start; !lines.done() && !lines.is_far_from(start); lines.advance()) {
        if (starts_sample(lines.text()) || is_missing_value(bare_cell(lines.text()))) {
            return false;
        }
    }
    return true;
}

}  // namespace

void SampleCounter::add(std::int64_t ns) {
    constexpr std::size_t kMostListed = 32'768;
    static_assert(bucket_layout::kSize <= UINT16_MAX);
    const std::size_t index = bucket_layout::index_of(ns);
    if (count_ == kMostListed) {
        counts_.resize(bucket_layout::kSize);
        for (const std::uint16_t earlier : std::exchange(listed_, {})) {
            ++counts_[earlier];
        }
    }
    if (count_ < kMostListed) {
        listed_.push_back(static_cast<std::uint16_t>(index));
    } else {
        ++counts_[index];
    }
    min_ns_ = std::min(min_ns_, ns);
    max_ns_ = std::max(max_ns_, ns);
    const double gap = static_cast<double>(ns) - mean_ns_;
    mean_ns_ += gap / static_cast<double>(++count_);
    squares_ += gap * (static_cast<double>(ns) - mean_ns_);
}

Series SampleCounter::series(std::int64_t resolution_ns) const {
    if (count_ == 0) {
        return {};
    }
    Series series{.min_ns = min_ns_, .max_ns = max_ns_, .mean_ns = mean_ns_};
    series.stddev_ns = std::sqrt(std::max(squares_, 0.0) / static_cast<double>(count_));
    std::vector<std::uint64_t> counts = counts_;
    counts.resize(bucket_layout::index_of(max_ns_) + 1);
    for (const std::uint16_t index : listed_) {
        ++counts[index];
    }
    series.early = counts.front();
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (counts[index] > 0) {
            Bucket bucket = bucket_layout::bucket_at(index, counts[index], min_ns_);
            bucket.high_ns = std::max(bucket.high_ns, bucket.low_ns + resolution_ns);
            series.histogram.add(bucket);
        }
    }
    return series;
}

SampleText::SampleText(std::string_view cell) {
    const auto in_number = [](char c) {
        return is_digit(c) || (c >= '+' && c <= '.') || c == 'e' || c == 'E' || c == '\'';
    };
    cell = bare_cell(cell);
    number = bare_cell({cell.begin(), std::ranges::find_if_not(cell, in_number)});
    if (number.size() == cell.size()) {
        return;
    }
    rest = trim(cell.substr(number.size()));
    std::string_view after_word = rest;
    const std::string_view word = take_word(after_word);
    unit_ns = unit_named(word.starts_with('(') ? word.substr(1, word.size() - 2) : word);
    rest = unit_ns ? trim(after_word) : rest;
}

bool SampleText::has_only_remark() const {
    return rest.empty() || is_remark(trim(rest.substr(rest.starts_with('"') ? 1 : 0)));
}

bool starts_sample(std::string_view text) noexcept {
    text.remove_prefix(text.starts_with('"') ? 1 : 0);
    return starts_with_number(text) ||
           ((text.starts_with('.') || text.starts_with(',')) && starts_with_number(text.substr(1)));
}

bool is_lone_sample(std::string_view text) {
    return starts_sample(text) && SampleText(text).has_only_remark();
}

bool is_missing_value(std::string_view cell) {
    const std::string lower = lower_case(cell.substr(0, 8));
    return lower == "nan" || lower == "inf" || lower == "n/a" || lower == "null" || is_failed_formula(cell);
}

bool is_prompt(std::string_view line) noexcept {
    return line.ends_with('$') || line.ends_with('#') || line.ends_with('>') || line.ends_with('%') ||
           has_text(line, "$ ") || has_text(line, "# ") || line.starts_with("```") || line.starts_with("PS ");
}

bool ends_samples(const Lines& lines, std::string_view heading, std::size_t line_before) {
    const std::string_view line = lines.text();
    if (bare_cell(line).empty()) {
        return false;
    }
    if (bare_cell(line) == heading || (!line.starts_with('#') && is_prompt(line)) || starts_any_run(lines)) {
        return true;
    }
    if (line.starts_with('#') && !is_failed_formula(line)) {
        return false;
    }
    if (lines.number() > line_before + 1 && is_text_below(lines)) {
        return true;
    }
    throw bad_input("{} is not a sample; remove it, or put '# ' before it", quote(line));
}

}  // namespace bc635
