#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Numbers as tools print them and as spreadsheets save them. Everything here throws Error for a bad one.
namespace bc635 {

using Counts = std::vector<std::int64_t>;

bool starts_with_number(std::string_view text) noexcept;
/// Whether the text after a value is a person's remark, such as "<- the disk", and not more of the value.
bool is_remark(std::string_view text) noexcept;

/// Whether the text starts with what a spreadsheet shows for a failed formula, which looks like a comment.
bool is_failed_formula(std::string_view text) noexcept;

/// The whole numbers at the start of the text, up to its end or a remark. It reuses the vector, for speed.
void read_counts(std::string_view text, Counts& counts);
/// The same for numbers of any form, and for `-`.
std::vector<std::string_view> leading_values(std::string_view text);
/// A count that may have commas between its thousands. The error says that it is not `what`.
std::uint64_t parse_grouped_count(std::string_view text, std::string_view what = "a count");

/// In nanoseconds.
std::int64_t scaled_ns(std::int64_t value, std::int64_t unit_ns);
std::int64_t scaled_ns(double value, std::int64_t unit_ns);
/// The nanoseconds in "us", "usec", "Microseconds" and the like.
std::optional<std::int64_t> unit_named(std::string_view name);
/// The unit that ends a heading such as "latency_us", "Latency (ms)" or "Latency in micro seconds".
std::optional<std::int64_t> unit_of_heading(std::string_view heading);

/// Reads the numbers of one file, whose decimal mark may be a point or a comma.
class NumberStyle {
public:
    /// The usual mark settles "1.234" if no other number does. The other mark is then refused as ambiguous.
    /// So is the usual one, if a duration would then have a fraction of a nanosecond, or "8.420" stands beside "950".
    NumberStyle(char usual_mark, char given_mark) : usual_mark_(usual_mark), mark_(given_mark) {}

    /// Takes the decimal mark from a number that can be read in only one way.
    void learn_mark(std::string_view text) noexcept;
    /// The same for a duration, whose form may also put the usual mark in doubt.
    void learn(std::string_view text) noexcept;
    bool is_settled() const noexcept { return mark_ != 0; }

    double fraction(std::string_view text) const;
    std::int64_t count(std::string_view text) const;
    std::int64_t duration_ns(std::string_view text, std::int64_t unit_ns) const;

private:
    std::string plain(std::string_view text, bool is_whole) const;

    char usual_mark_;
    char mark_;
    bool has_short_whole_ = false;  ///< Such as 950.
    bool has_long_whole_ = false;   ///< Such as 8420, which shows that nothing stands between thousands.
    bool has_last_zero_ = false;    ///< Such as 8.420.
};

}  // namespace bc635
