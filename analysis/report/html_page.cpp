#include <fmt/core.h>

#include <cmath>

#include "analysis/report/assets.hpp"
#include "analysis/report/html.hpp"
#include "analysis/report/markup.hpp"
#include "analysis/report/report.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::plots {
namespace {

/// The policy makes the browser itself refuse to fetch anything.
constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
)";

std::string html_swatch(const Curve& curve) {
    return fmt::format(R"(<i style="background:{};opacity:{}"></i>)", curve.colour, curve.muted ? 0.4 : 1);
}

double tenths(double position) {
    return std::round(position * 10) / 10;
}

/// For page.js: the spots of each curve, as [left, right, y, where, value].
Value spots_value(const Plot& plot) {
    Value::Array curves;
    for (const Trace& trace : plot.traces) {
        Value::Array spots;
        for (const Spot& spot : trace.spots) {
            spots.emplace_back(
                Value::Array{tenths(spot.left), tenths(spot.right), tenths(spot.y), spot.where, spot.value});
        }
        curves.emplace_back(std::move(spots));
    }
    return Value::Object{{"curves", std::move(curves)}};
}

/// For page.js: bands as [top, bottom, name], and stripes as [left, right, when, [[band, value]], [[name, value]]].
Value cells_value(const Plot& plot) {
    const auto pairs_value = [](const auto& pairs) {
        Value::Array list;
        for (const auto& [first, second] : pairs) {
            list.emplace_back(Value::Array{first, second});
        }
        return list;
    };
    Value::Array bands;
    for (const Band& band : plot.bands) {
        bands.emplace_back(Value::Array{tenths(band.top), tenths(band.bottom), band.name});
    }
    Value::Array stripes;
    for (const Stripe& stripe : plot.stripes) {
        stripes.emplace_back(Value::Array{tenths(stripe.left), tenths(stripe.right),
                                          Value::Array{format_time(stripe.from_ns), "to " + format_time(stripe.to_ns)},
                                          pairs_value(stripe.cells), pairs_value(stripe.notes)});
    }
    return Value::Object{{"bands", std::move(bands)}, {"stripes", std::move(stripes)}};
}

}  // namespace

std::string html_legend(const Subject& subject) {
    std::string markup = "<nav id=\"legend\" aria-label=\"Series\">\n";
    for (std::size_t i = 0; i < subject.curves.size(); ++i) {
        const Curve& curve = subject.curves[i];
        markup += fmt::format("<button data-curve=\"{}\" aria-pressed=\"true\">{}<span>{}</span></button>\n", i,
                              html_swatch(curve), escape(curve.name));
    }
    return markup + fmt::format(
                        "</nav>\n<p class=\"caption\" id=\"hint\">{}Click a name to hide it, or shift-click to see "
                        "it alone. <button id=\"show-all\">Show all</button></p>\n",
                        subject.curves.size() > kColours ? fmt::format("The worst {} have colours. ", kColours) : "");
}

std::string html_section(std::string_view id, std::string_view title, std::string_view caption, std::string_view body) {
    return fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n{}{}</section>\n", id, escape(title),
                       caption.empty() ? "" : fmt::format("<p class=\"caption\">{}</p>\n", escape(caption)), body);
}

std::string html_plot(const Plot& plot, const Subject& subject) {
    return html_section(
        plot.id, plot.title, plot.caption,
        fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\">\n{}<g class=\"cursor\"/>"
                    "</svg>\n<script type=\"application/json\">{}</script>\n",
                    kPlotWidth, plot.height(), escape(plot.title), draw(plot, subject),
                    script_json(plot.traces.empty() ? cells_value(plot) : spots_value(plot))));
}

std::string html_table(const Table& table, const Subject& subject) {
    if (table.rows.empty()) {
        return "";
    }
    const auto kind_of = [&](std::size_t column) { return column < table.text_columns ? "text" : "figure"; };
    std::string markup = "<div class=\"scroll\"><table>\n<thead><tr>";
    for (std::size_t i = 0; i < table.headings.size(); ++i) {
        markup += fmt::format(R"(<th class="{}">{}</th>)", kind_of(i), escape(table.headings[i]));
    }
    markup += "</tr></thead>\n<tbody>\n";
    for (const Row& row : table.rows) {
        markup += row.curve ? fmt::format(R"(<tr data-curve="{}">)", *row.curve) : "<tr>";
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            markup += fmt::format(R"(<td class="{} {}">{}{}</td>)", kind_of(i), row.cells[i].tone,
                                  i == 0 && row.curve ? html_swatch(subject.curves[*row.curve]) : "",
                                  escape(row.cells[i].text));
        }
        markup += "</tr>\n";
    }
    return html_section(table.id, table.title, table.caption, markup + "</tbody>\n</table></div>\n");
}

std::string html_headline(const Headline& line) {
    return fmt::format("<p class=\"headline\"><b class=\"{}\">{}</b> {}</p>\n", line.lead.tone, escape(line.lead.text),
                       escape(line.text));
}

std::string html_document(std::string_view title, std::string_view body) {
    return fmt::format(
        "{0}<title>{1}</title>\n<style>\n{2}{3}</style>\n</head>\n<body>\n<h1>{1}</h1>\n{4}"
        "<div id=\"tip\" hidden></div>\n<script>\n{5}</script>\n</body>\n</html>\n",
        kPageHead, escape(title), kPlotStyle, kPageStyle, body, kPageScript);
}

}  // namespace bc635::plots

std::string bc635::html_report(std::vector<NamedResult> runs, const ReportOptions& options) {
    using namespace plots;
    const Subject subject = choose_subject(runs, options);
    std::string body;
    for (const Headline& line : headlines_of(subject)) {
        body += html_headline(line);
    }
    body += html_legend(subject);
    for (const Plot& plot : plots_of(subject)) {
        body += html_plot(plot, subject);
    }
    for (const Table& table : tables_of(subject, true)) {
        body += html_table(table, subject);
    }
    return html_document(subject.title, body + html_causes(subject));
}
