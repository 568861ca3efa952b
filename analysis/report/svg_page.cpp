#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/report/assets.hpp"
#include "analysis/report/findings.hpp"
#include "analysis/report/markup.hpp"
#include "analysis/report/plot.hpp"
#include "analysis/report/report.hpp"

namespace bc635::plots {
namespace {

constexpr double kMargin = 20;
constexpr double kLineHeight = 16;
constexpr double kSwatchRoom = 20;
constexpr double kColumnGap = 12;

std::string class_of(std::string_view first, std::string_view second = "") {
    const std::string_view space = first.empty() || second.empty() ? "" : " ";
    return first.empty() && second.empty() ? "" : fmt::format(R"(class="{}{}{}")", first, space, second);
}

/// As wide as their contents. If that is too much, the widest give way, and their cells wrap.
std::vector<double> column_widths(const Table& table) {
    std::vector<double> widths;
    for (std::size_t i = 0; i < table.headings.size(); ++i) {
        double width = text_width(table.headings[i]);
        for (const Row& row : table.rows) {
            width = std::max(width, text_width(row.cells[i].text) + (i == 0 && row.curve ? kSwatchRoom : 0));
        }
        widths.push_back(std::min(width + kColumnGap + 1, kPlotWidth));
    }
    const auto spare = [&] { return kPlotWidth + kColumnGap - std::accumulate(widths.begin(), widths.end(), 0.0); };
    while (spare() < 0) {
        *std::ranges::max_element(widths) -= 2;
    }
    const double extra = std::min(spare() / static_cast<double>(widths.size()), 40.0);
    for (double& width : widths) {
        width += extra;
    }
    return widths;
}

/// Lays things out down the page, since SVG has no flow of its own.
class Sheet {
public:
    explicit Sheet(const Subject& subject) : subject_(subject) {}

    void add_paragraph(std::string_view text, std::string_view style, double font_size = 12, double indent = 0) {
        for (const std::string& line : wrap(text, kPlotWidth - indent, font_size)) {
            y_ += font_size * 4 / 3;
            markup_ += svg_text(indent, y_, class_of(style), line);
        }
    }

    void add_headline(const Headline& line) {
        y_ += 4;
        markup_ += svg_text(0, y_ + kLineHeight, class_of("strong", line.lead.tone), line.lead.text);
        add_paragraph(line.text, "", 12, text_width(line.lead.text, 13) + 8);
    }

    void add_legend() {
        double x = kPlotWidth;
        const auto add_entry = [&](const Curve& curve, const std::string& name) {
            const double width = kSwatchRoom + text_width(name);
            if (x + width > kPlotWidth) {
                x = 0;
                y_ += kLineHeight + 2;
            }
            add_swatch(x, y_, curve);
            markup_ += svg_text(x + kSwatchRoom, y_, "", name);
            x += width + 16;
        };
        y_ += 8;
        const std::vector<Curve>& curves = subject_.curves;
        for (const Curve& curve : curves) {
            if (!curve.muted) {
                add_entry(curve, shorten(curve.name, kPlotWidth - 2 * kSwatchRoom));
            }
        }
        if (const auto muted = std::ranges::find_if(curves, &Curve::muted); muted != curves.end()) {
            add_entry(*muted, fmt::format("{} more, with lower maxima", curves.size() - kColours));
        }
    }

    void add_plot(const Plot& plot) {
        add_heading(plot.title, plot.caption);
        markup_ += fmt::format("<g id=\"{}\" transform=\"translate(0 {})\">\n{}</g>\n", plot.id, pixels(y_ + 6),
                               draw(plot, subject_));
        y_ += plot.height();
    }

    void add_table(const Table& table) {
        add_heading(table.title, table.caption);
        y_ += 4;
        const std::vector<double> widths = column_widths(table);
        Row headings;
        for (const std::string& heading : table.headings) {
            headings.cells.push_back({heading, "faint"});
        }
        add_row(headings, widths, table.text_columns);
        for (const Row& row : table.rows) {
            add_row(row, widths, table.text_columns);
        }
    }

    /// It brings its own background, so that it reads on any page.
    std::string finish() const {
        return fmt::format(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">\n"
            "<title>{2}</title>\n<style>\n{3}</style>\n<rect class=\"paper\" width=\"{0}\" height=\"{1}\" rx=\"6\"/>\n"
            "<g transform=\"translate({4} 10)\">\n{5}</g>\n</svg>\n",
            kPlotWidth + 2 * kMargin, static_cast<int>(y_ + 10 + kMargin), escape(subject_.title), kPlotStyle, kMargin,
            markup_);
    }

private:
    void add_heading(std::string_view title, std::string_view caption) {
        y_ += 12;
        add_paragraph(title, "heading", 14);
        add_paragraph(caption, "faint");
    }

    void add_swatch(double x, double baseline, const Curve& curve) {
        markup_ += fmt::format("<rect x=\"{}\" y=\"{}\" width=\"14\" height=\"4\" fill=\"{}\"/>\n", pixels(x),
                               pixels(baseline - 6), curve.colour);
    }

    void add_row(const Row& row, const std::vector<double>& widths, std::size_t text_columns) {
        double left = 0;
        double bottom = y_ + kLineHeight;
        if (row.curve) {
            add_swatch(0, bottom, subject_.curves[*row.curve]);
        }
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            const double indent = i == 0 && row.curve ? kSwatchRoom : 0;
            const double room = widths[i] - kColumnGap;
            const bool is_figure = i >= text_columns;
            double baseline = y_;
            for (const std::string& line : wrap(row.cells[i].text, room - indent)) {
                baseline += kLineHeight;
                markup_ += svg_text(left + (is_figure ? room : indent), baseline,
                                    class_of(is_figure ? "end" : "", row.cells[i].tone), line);
            }
            bottom = std::max(bottom, baseline);
            left += widths[i];
        }
        y_ = bottom + 6;
        markup_ += svg_path("grid", fmt::format("M0 {}H{}", pixels(y_), pixels(left - kColumnGap)));
    }

    const Subject& subject_;
    std::string markup_;
    double y_ = 0;
};

std::string svg_page(const Subject& subject) {
    Sheet sheet(subject);
    sheet.add_paragraph(subject.title, "title", 20);
    for (const Headline& line : headlines_of(subject)) {
        sheet.add_headline(line);
    }
    sheet.add_legend();
    for (const Plot& plot : plots_of(subject)) {
        sheet.add_plot(plot);
    }
    for (const Table& table : tables_of(subject, false)) {
        sheet.add_table(table);
    }
    return sheet.finish();
}

}  // namespace
}  // namespace bc635::plots

std::string bc635::svg_report(std::vector<NamedResult> runs, const ReportOptions& options) {
    return plots::svg_page(plots::choose_subject(runs, options));
}
