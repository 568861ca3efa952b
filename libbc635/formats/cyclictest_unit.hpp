#pragma once

#include "libbc635/formats/readers.hpp"

/// No text of cyclictest states its unit, which is the nanosecond with -N and else the microsecond.
namespace bc635 {

/// Whether the line has a command that runs cyclictest, or is the one that it prints first.
bool announces_cyclictest(std::string_view line);
/// The width of the figure after a label such as "Min:", with the blanks before it, and how many of them there are.
std::pair<std::size_t, std::size_t> width_and_padding(std::string_view line, std::string_view label);

/// What the lines above a run show, with the summary line that they may end in.
class CyclictestUnit {
public:
    explicit CyclictestUnit(const Surroundings& around, std::string_view own_line = "");

    std::int64_t ns() const { return shown_ns_.value_or(given_ns_ == 1 ? 1 : 1000); }

    /// Warns if the figures do not suit the unit. Where they may well be nanoseconds and nothing tells, it throws
    /// Error; but only warns for a bare histogram, in which there never is a sign.
    void check(Result& result, bool is_histogram) const;

private:
    void look_at(std::string_view line);

    std::optional<std::int64_t> given_ns_;
    std::optional<std::int64_t> shown_ns_;
    bool has_summary_ = false;
};

}  // namespace bc635
