#include "libbc635/formats/cells.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/lines.hpp"

namespace bc635 {
namespace {

/// Of the quotation at the start of the text, in which two quotes stand for one.
std::size_t quoted_length(std::string_view text) {
    std::size_t length = 0;
    while (length < text.size() && text[length] == '"') {
        length = text.find('"', length + 1) + 1;
        if (length == 0) {
            throw bad_input("a quotation is not closed; the row is damaged or cut short");
        }
    }
    return length;
}

}  // namespace

void split_cells(std::string_view line, char separator, Cells& cells) {
    const auto parts = [separator](char c) { return c == separator || (separator == ' ' && c == '\t'); };
    cells.clear();
    for (bool more = true; more;) {
        while (!line.empty() && is_blank(line[0]) && (separator != '\t' || line[0] == ' ')) {
            line.remove_prefix(1);
        }
        const std::size_t end = std::find_if(line.begin() + quoted_length(line), line.end(), parts) - line.begin();
        std::string_view& cell = cells.emplace_back(line.substr(0, end));
        while (!cell.empty() && is_blank(cell.back())) {
            cell.remove_suffix(1);
        }
        check_column_count(cells.size());
        more = end < line.size();
        line.remove_prefix(more ? end + 1 : 0);
    }
}

std::string cell_text(std::string_view cell) {
    const std::size_t length = quoted_length(cell);
    std::string text;
    for (std::size_t at = 1; at + 1 < length; at += cell[at] == '"' ? 2 : 1) {
        text += cell[at];
    }
    return text.append(cell.substr(length));
}

std::string_view bare_cell(std::string_view line) noexcept {
    const auto is_padding = [](char c) { return c == '"' || c == ',' || c == ';' || is_blank(c); };
    line.remove_prefix(line.starts_with('"') ? 1 : 0);
    while (!line.empty() && is_padding(line.back())) {
        line.remove_suffix(1);
    }
    return line;
}

}  // namespace bc635
