#pragma once

#include <bc635/histogram.hpp>
#include <bc635/value.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Text and shapes for HTML and SVG.
namespace bc635::plots {

/// Any bytes as text, fit for an element or a quoted attribute.
std::string escape(std::string_view text);

/// JSON that cannot end the script element that holds it.
std::string script_json(const Value& value);

/// A figure of the terminal's views, with the dash, the micro sign and the space that print would give it.
std::string typeset(std::string_view figure);
std::string interval_text(const std::optional<Interval>& interval);
std::string duration_text(double ns);
/// "1 sample", "2,000 samples".
std::string samples_text(std::uint64_t count);

/// A generous guess at the width in pixels, since the reader's font is not known.
double text_width(std::string_view text, double font_size = 12);
/// Lines that fit the width, broken at spaces where there are any.
std::vector<std::string> wrap(std::string_view text, double width, double font_size = 12);
/// The text, cut short with an ellipsis if it does not fit.
std::string shorten(std::string_view text, double width, double font_size = 12);

/// A position, to a tenth of a pixel.
std::string pixels(double position);
/// `attributes` is markup, and `text` is not.
std::string svg_text(double x, double y, std::string_view attributes, std::string_view text);

/// The data of a path made of level stretches, joined where one starts at the end of the last.
class StepPath {
public:
    /// With a floor, each run of stretches rises from it and falls back to it.
    explicit StepPath(std::optional<double> floor = std::nullopt) : floor_(floor) {}

    void add(double left, double right, double y);
    std::string data() const;

private:
    std::optional<double> floor_;
    std::optional<double> right_;
    std::string data_;
};

}  // namespace bc635::plots
