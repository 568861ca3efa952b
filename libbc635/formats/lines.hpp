#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libbc635/formats/encoding.hpp"
#include "libbc635/formats/prefix.hpp"

namespace bc635 {

/// A place in an input. It visits the lines that are not blank, without their indentation, mail quoting and prefix.
///
/// The input is read as it is needed, and dropped once no Lines is left before it. So a copy, which is cheap and serves
/// to look ahead, must not stay far behind; and a line's text lasts only while a Lines is on it.
/// Whatever moves on throws InputFailure if the input does.
class Lines {
public:
    explicit Lines(ReadBytes read);

    bool done() const noexcept { return line_.empty(); }
    /// Empty at the end. Of a line of more than 1 MiB, only a piece.
    std::string_view text() const noexcept { return line_; }
    /// Counted from 1. At the end, that of the last line.
    std::size_t number() const noexcept { return number_; }
    /// Whether the text stops in this line, without a newline.
    bool is_unfinished() const noexcept { return at_.rest.empty() && !at_.is_cut; }
    /// Whether `advance_piece` stays in this line.
    bool goes_on() const noexcept { return at_.is_cut; }
    /// Who wrote this line, as its prefix tells. 0 if it has none.
    std::uint64_t speaker() const noexcept { return prefix_.speaker; }

    void advance();
    /// To the next piece of a very long line, or else to the next line.
    void advance_piece();
    Lines next() const;
    /// Drops the start of this line, where two runs were joined without a newline.
    void skip(std::size_t length);

    /// The bytes of text before this place.
    std::uint64_t offset() const noexcept;
    bool is_at(const Lines& other) const noexcept { return offset() == other.offset(); }
    /// Whether a search that began at the earlier place should give up, since all between them is held in memory.
    bool is_far_from(const Lines& earlier) const noexcept { return offset() > earlier.offset() + kFar; }

    /// Keeps to the program that wrote this line. The lines of others are passed over, up to one for which `stops`
    /// holds, where the text seems to end. If this line has no prefix, none is taken off those that follow.
    void follow_speaker(bool (*stops)(const Lines&)) noexcept;
    /// Undoes that, and goes back to the lines that were just passed over.
    void follow_all();

private:
    static constexpr std::uint64_t kFar = 2U << 20;

    struct Chunk;
    struct Place {
        std::shared_ptr<Chunk> chunk;
        std::string_view rest;  ///< What the chunk has after the line.
        std::size_t lines_passed = 0;
        bool is_cut = false;
    };

    bool enter_next_chunk();
    void take_piece();
    bool take_line();
    bool show_line();
    void find_line();
    void show_after(std::size_t length) noexcept;

    Place at_;
    Place before_others_;
    std::string_view whole_;  ///< The line with its prefix.
    std::string_view line_;
    std::size_t number_ = 0;
    LinePrefix prefix_;
    std::optional<LinePrefix> followed_;
    bool (*stops_)(const Lines&) = nullptr;
    bool shown_to_all_ = false;
};

/// The latest lines that were no part of a run. They may hold its command, its unit or its heading.
class LinesAbove {
public:
    struct Line {
        std::string text;
        std::size_t number = 0;
        std::uint64_t speaker = 0;
    };

    void add(const Lines& lines);
    void clear() noexcept;

    const std::deque<Line>& lines() const noexcept { return lines_; }
    /// What follows the words in the last line that has them.
    std::optional<std::string_view> last_after(std::string_view words) const noexcept;

private:
    std::deque<Line> lines_;
    std::size_t bytes_ = 0;
};

constexpr bool is_blank(char c) noexcept {
    return c == ' ' || c == '\t';
}

constexpr bool is_letter(char c) noexcept {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// How many characters at the start of the text pass the test. It is much faster than `find_first_not_of`.
constexpr std::size_t leading_length(std::string_view text, const auto& holds) noexcept {
    std::size_t length = 0;
    while (length < text.size() && holds(text[length])) {
        ++length;
    }
    return length;
}

inline bool has_text(std::string_view text, std::string_view part) noexcept {
    return text.find(part) != std::string_view::npos;
}

/// Takes the next word off the text. It is empty if there is none.
std::string_view take_word(std::string_view& text) noexcept;
/// What follows the label at the start of the line. Any run of blanks, or none, matches a space in the label.
std::optional<std::string_view> after_label(std::string_view line, std::string_view label) noexcept;
/// The same for a label anywhere in the line.
std::optional<std::string_view> after_inner_label(std::string_view line, std::string_view label) noexcept;

}  // namespace bc635
