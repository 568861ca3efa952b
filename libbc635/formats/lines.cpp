#include "libbc635/formats/lines.hpp"

#include <algorithm>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

void drop_blanks(std::string_view& text) noexcept {
    while (!text.empty() && is_blank(text.front())) {
        text.remove_prefix(1);
    }
}

}  // namespace

void Lines::advance() noexcept {
    std::size_t start = 0;
    for (; start < rest_.size() && (is_blank(rest_[start]) || rest_[start] == '>' || rest_[start] == '\n'); ++start) {
        lines_passed_ += rest_[start] == '\n' ? 1 : 0;
    }
    rest_.remove_prefix(start);
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(line_.size());
    unfinished_ = rest_.empty();
    number_ = line_.empty() ? number_ : lines_passed_ + 1;
    while (!line_.empty() && is_blank(line_.back())) {
        line_.remove_suffix(1);
    }
}

Lines Lines::next() const noexcept {
    Lines later = *this;
    later.advance();
    return later;
}

void Lines::skip(std::size_t length) noexcept {
    line_.remove_prefix(length);
    drop_blanks(line_);
    if (line_.empty()) {
        advance();
    }
}

Lines Lines::until(const Lines& end) const noexcept {
    Lines part = *this;
    if (end.line_.data() < rest_.data()) {
        part.line_ = line_.substr(0, end.line_.data() - line_.data());
    }
    part.rest_ = rest_.substr(0, std::max(end.line_.data(), rest_.data()) - rest_.data());
    return part;
}

std::optional<std::string_view> Lines::last_after(std::string_view words) const noexcept {
    std::optional<std::string_view> found;
    for (Lines lines = *this; !lines.done(); lines.advance()) {
        if (const std::size_t at = lines.text().find(words); at != std::string_view::npos) {
            found = trim(lines.text().substr(at + words.size()));
        }
    }
    return found;
}

std::string_view take_word(std::string_view& text) noexcept {
    drop_blanks(text);
    const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
    text.remove_prefix(word.size());
    return word;
}

std::optional<std::string_view> after_label(std::string_view line, std::string_view label) noexcept {
    for (const char wanted : label) {
        if (wanted == ' ') {
            drop_blanks(line);
        } else if (line.starts_with(wanted)) {
            line.remove_prefix(1);
        } else {
            return std::nullopt;
        }
    }
    drop_blanks(line);
    return line;
}

}  // namespace bc635
