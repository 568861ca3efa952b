#include "analysis/views/result_figures.hpp"

#include <gtest/gtest.h>

#include "libbc635/base/text.hpp"
#include "tests/unit/samples.hpp"

namespace bc635 {
namespace {

/// Each line with single spaces, so that the tests say nothing of the columns' widths.
std::string without_padding(const std::string& text) {
    std::string lines;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> cells = words(line);
        lines += join({cells.begin(), cells.end()}, " ") + '|';
    }
    return lines;
}

constexpr std::string_view kAllShapesOfFigure = R"({
    "lost_percent": 0.14219, "loop_ns": 9.6666, "gaps_per_s": 1234.56, "counter_hz": 2.5e9, "tick_cost_ns": null,
    "switch_ns": {"yield": 512.4, "pipe": 1460}, "switch_cycles": {"yield": 1281, "pipe": null},
    "sources": [{"name": "eth\u001b0", "count": 12, "max_ns": null}]})";

TEST(ResultFigures, HaveUnitsAndTables) {
    EXPECT_EQ(without_padding(format_result_figures(parse_json(kAllShapesOfFigure))),
              "|lost 0.142%|loop 9.67ns|gaps per second 1,235|counter 2,500MHz|tick cost -|"
              "|yield pipe|switch 512ns 1.46us|switch cycles 1,281 -|"
              "|sources|name count|eth\\x1b0 12||");
    EXPECT_EQ(format_result_figures(Value::Object{}), "");
}

TEST(ResultFigures, ComeAsAListAndSideBySide) {
    const Value figures = parse_json(kAllShapesOfFigure);
    EXPECT_EQ(list_result_figures(figures).back().second, "eth\\x1b0, count 12");
    const std::string changes = without_padding(format_figure_changes(figures, Value::Object{{"lost_percent", 10}}));
    EXPECT_TRUE(samples::contains(changes, "|lost 0.142% 10%|"));
    EXPECT_TRUE(samples::contains(changes, "|switch, pipe 1.46us -|"));
}

TEST(ResultFigures, OfAnyShapeArePrintable) {
    const Value odd = parse_json(R"({"": {}, "a": [], "b": [{}, {"x": 1}], "c": [1, {"\n": [[]]}], "d_ns": -1e300,
                                     "e": {"f": {"g_hz": 1e-300}}, "h": [{"i": {"j": "\u001b"}}]})");
    EXPECT_EQ((format_result_figures(odd) + format_figure_changes(odd, odd)).find('\x1b'), std::string::npos);
    EXPECT_EQ(list_result_figures(odd).size(), 6U);
}

}  // namespace
}  // namespace bc635
