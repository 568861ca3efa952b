#include "cli/common/result_output.hpp"

#include "analysis/views/result_text.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {

Setting buckets_setting(ResultStyle& style) {
    const auto apply = [&style](std::string_view text) {
        const std::string choice = parse_choice(text, {"1us", "classic", "log"});
        style.buckets = choice == "1us"   ? RowScale::kOneMicrosecond
                        : choice == "log" ? RowScale::kLog
                                          : RowScale::kClassic;
    };
    return {"buckets", "1us|classic|log", "The histogram's rows; by default they fit the screen", apply};
}

std::vector<Setting> result_style_settings(ResultStyle& style) {
    return {buckets_setting(style), switch_setting("every-cpu", "List every CPU, not only the worst", style.every_cpu)};
}

TextLayout text_layout(const ResultStyle& style) {
    const Screen size = screen();
    return {style.buckets, size.columns, size.rows, style.every_cpu};
}

void print_result(const Context& context, const Result& result, const ResultStyle& style) {
    print(context.json ? to_indented_json(to_value(result)) : format_result(result, text_layout(style)));
}

}  // namespace bc635::cli
