#pragma once

#include <bc635/result.hpp>

#include <string_view>
#include <vector>

#include "libbc635/formats/lines.hpp"
#include "libbc635/formats/numbers.hpp"

/// What the readers of single samples share.
namespace bc635 {

/// Counts samples that come in no order, in the buckets of our own measurements.
class SampleCounter {
public:
    void add(std::int64_t ns);
    std::uint64_t count() const noexcept { return count_; }
    /// No bucket is narrower than the resolution, to which a tool cut its samples.
    Series series(std::int64_t resolution_ns = 1) const;

private:
    /// A file may have thousands of short series, so the buckets of the first samples are only listed.
    std::vector<std::uint16_t> listed_;
    std::vector<std::uint64_t> counts_;  ///< For every bucket, once the list would be long.
    std::uint64_t count_ = 0;
    std::int64_t min_ns_ = kUnbounded;
    std::int64_t max_ns_ = -kUnbounded;
    double mean_ns_ = 0;
    double squares_ = 0;
};

/// A cell such as "6.5us  # the disk".
struct SampleText {
    std::string_view number;
    std::optional<std::int64_t> unit_ns;
    std::string_view rest;  ///< What follows them.

    explicit SampleText(std::string_view cell);
    bool has_only_remark() const;
};

/// Whether the line or the cell starts with a number.
bool starts_sample(std::string_view text) noexcept;
/// Whether it is one sample and nothing else.
bool is_lone_sample(std::string_view text);
/// Whether it is what a script or a spreadsheet writes where it has no number.
bool is_missing_value(std::string_view cell);
bool is_prompt(std::string_view line) noexcept;

/// Whether the samples end at this line, which is none. An empty row or a comment is passed over, and anything else
/// may be a damaged sample, for which it throws Error.
bool ends_samples(const Lines& lines, std::string_view heading, std::size_t line_before);

}  // namespace bc635
