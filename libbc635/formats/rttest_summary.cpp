#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/summary.hpp"

/// The statistics that ROS 2's rttest prints. They have no count, and early releases leave out the unit.
namespace bc635 {
namespace {

/// Reads a line such as "- Min: 7312 ns", if it is next.
std::optional<std::int64_t> take_rttest_figure(Lines& lines, std::string_view label) {
    auto rest = after_inner_label(lines.text(), label);
    if (!rest) {
        return std::nullopt;
    }
    const double number = parse_number(take_word(*rest), -1e18, 1e18);
    const std::int64_t ns = scaled_ns(number, unit_named(take_word(*rest)).value_or(1));
    lines.advance();
    return ns;
}

}  // namespace

bool starts_rttest_summary(const Lines& lines) {
    return has_text(lines.text(), "(time") &&
           after_inner_label(lines.text(), "Latency (time after deadline was missed)");
}

Result read_rttest_summary(Lines& lines, const Surroundings& /*around*/) {
    lines.advance();
    Series figures{.stage = "user"};
    figures.min_ns = take_rttest_figure(lines, "Min:");
    figures.max_ns = take_rttest_figure(lines, "Max:");
    figures.mean_ns = take_rttest_figure(lines, "Mean:");
    if (!figures.min_ns || !figures.max_ns || !figures.mean_ns) {
        throw bad_input("the statistics are cut short: they need Min, Max and Mean; give the whole output");
    }
    // Its sum of squares can overflow, and it then prints nan.
    if (starts_with_number(after_inner_label(lines.text(), "Standard deviation:").value_or(""))) {
        figures.stddev_ns = take_rttest_figure(lines, "Standard deviation:");
    }
    Result result = imported_result("rttest");
    add_summary(result, {std::move(figures)});
    return result;
}

}  // namespace bc635
