#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bc635 {

/// The text as UTF-8 with LF line endings, and without byte-order marks, terminal codes and no-break spaces. Every line
/// keeps its number. It is copied into `storage` only if it must change. Throws Error for what is not text.
std::string_view as_plain_text(std::string_view bytes, std::string& storage);

/// A place in a plain text. It visits the lines that are not blank, without their indentation and mail quoting.
/// A copy is cheap, and serves to look ahead.
class Lines {
public:
    explicit Lines(std::string_view text) : rest_(text) { advance(); }

    bool done() const noexcept { return line_.empty(); }
    /// Empty at the end.
    std::string_view text() const noexcept { return line_; }
    /// Counted from 1. At the end, that of the last line.
    std::size_t number() const noexcept { return number_; }
    /// Whether the text stops in this line, without a newline.
    bool is_unfinished() const noexcept { return unfinished_; }

    void advance() noexcept;
    Lines next() const noexcept;
    /// Drops the start of this line, where two runs were joined without a newline.
    void skip(std::size_t length) noexcept;
    /// The lines from here to a later place, which is left out.
    Lines until(const Lines& end) const noexcept;
    /// What follows the words in the last line that has them.
    std::optional<std::string_view> last_after(std::string_view words) const noexcept;

    bool is_at(const Lines& other) const noexcept { return line_.data() == other.line_.data(); }

private:
    std::string_view rest_;
    std::string_view line_;
    std::size_t number_ = 0;
    std::size_t lines_passed_ = 0;
    bool unfinished_ = false;
};

constexpr bool is_blank(char c) noexcept {
    return c == ' ' || c == '\t';
}

inline bool has_text(std::string_view text, std::string_view part) noexcept {
    return text.find(part) != std::string_view::npos;
}

/// Takes the next word off the text. It is empty if there is none.
std::string_view take_word(std::string_view& text) noexcept;
/// What follows the label at the start of the line. Any run of blanks, or none, matches a space in the label.
std::optional<std::string_view> after_label(std::string_view line, std::string_view label) noexcept;

}  // namespace bc635
