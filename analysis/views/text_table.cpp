#include "analysis/views/text_table.hpp"

#include <algorithm>

namespace bc635 {

std::size_t width_of(std::string_view text) {
    std::size_t widest = 0;
    std::size_t width = 0;
    for (const char byte : text) {
        const bool continues_a_character = (byte & 0xc0) == 0x80;
        width = byte == '\n' ? 0 : width + (continues_a_character ? 0 : 1);
        widest = std::max(widest, width);
    }
    return widest;
}

std::string format_table(const std::vector<TableRow>& rows, std::string_view alignment, std::size_t gap) {
    // One overlong cell pushes its own row out, rather than padding all the others.
    constexpr std::size_t kWidestColumn = 64;
    std::vector<std::size_t> widths;
    for (const TableRow& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::clamp(width_of(row[column]), widths[column], kWidestColumn);
        }
    }
    std::string text;
    for (const TableRow& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::size_t padding = widths[column] - std::min(widths[column], width_of(row[column]));
            const bool left = alignment[std::min(column, alignment.size() - 1)] == 'l';
            line.append(left ? 0 : padding, ' ').append(row[column]).append((left ? padding : 0) + gap, ' ');
        }
        text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
    }
    return text;
}

std::string wrap_list(const std::vector<std::string>& items, std::size_t width) {
    std::string text;
    std::size_t used = 0;
    for (const std::string& item : items) {
        if (!text.empty()) {
            const bool fits = used + width_of(item) + 3 <= width;
            text += fits ? ", " : ",\n";
            used = fits ? used + 2 : 0;
        }
        text += item;
        used += width_of(item);
    }
    return text.empty() ? text : text + '\n';
}

}  // namespace bc635
