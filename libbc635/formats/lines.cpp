#include "libbc635/formats/lines.hpp"

#include <algorithm>
#include <utility>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

void drop_blanks(std::string_view& text) noexcept {
    while (!text.empty() && is_blank(text.front())) {
        text.remove_prefix(1);
    }
}

}  // namespace

struct Lines::Chunk {
    Chunk(std::shared_ptr<PlainText> text, std::uint64_t first)
        : input(std::move(text)), piece(input->next()), start(first) {}
    Chunk(const Chunk&) = delete;
    Chunk& operator=(const Chunk&) = delete;
    ~Chunk() {
        // One by one, since a long chain would overflow the stack.
        while (later.use_count() == 1) {
            later = std::exchange(later->later, nullptr);
        }
    }

    std::shared_ptr<PlainText> input;
    PlainText::Piece piece;
    std::uint64_t start;
    std::shared_ptr<Chunk> later;
};

Lines::Lines(ReadBytes read) {
    at_.chunk = std::make_shared<Chunk>(std::make_shared<PlainText>(std::move(read)), 0);
    at_.rest = at_.chunk->piece.text;
    find_line();
}

bool Lines::enter_next_chunk() {
    Chunk& chunk = *at_.chunk;
    if (chunk.piece.is_last) {
        return false;
    }
    if (!chunk.later) {
        chunk.later = std::make_shared<Chunk>(chunk.input, chunk.start + chunk.piece.text.size());
    }
    at_.chunk = std::shared_ptr(chunk.later);
    at_.rest = at_.chunk->piece.text;
    return true;
}

void Lines::take_piece() {
    whole_ = at_.rest.substr(0, at_.rest.find('\n'));
    at_.rest.remove_prefix(whole_.size());
    at_.is_cut = at_.rest.empty() && at_.chunk->piece.is_cut;
    while (!whole_.empty() && is_blank(whole_.back()) && !at_.is_cut) {
        whole_.remove_suffix(1);
    }
}

/// False at the end.
bool Lines::take_line() {
    while (at_.is_cut && enter_next_chunk()) {
        take_piece();
    }
    do {
        std::string_view& rest = at_.rest;
        for (; !rest.empty() && (rest[0] == '\n' || is_blank(rest[0]) || rest[0] == '>'); rest.remove_prefix(1)) {
            at_.lines_passed += rest[0] == '\n' ? 1 : 0;
        }
    } while (at_.rest.empty() && enter_next_chunk());
    take_piece();
    line_ = whole_;
    number_ = whole_.empty() ? number_ : at_.lines_passed + 1;
    return !whole_.empty();
}

void Lines::show_after(std::size_t length) noexcept {
    line_ = whole_.substr(length);
    while (!line_.empty() && (is_blank(line_[0]) || line_[0] == '>')) {
        line_.remove_prefix(1);
    }
}

/// False if the line is to be passed over.
bool Lines::show_line() {
    shown_to_all_ = !followed_;
    if (followed_ && followed_->parts == 0) {
        return true;
    }
    prefix_ = find_prefix(whole_, followed_ ? followed_->parts : kMostPrefixParts);
    if (!followed_ || prefix_.parts == 0 || prefix_.speaker == followed_->speaker) {
        show_after(prefix_.length);
        return !line_.empty();
    }
    Lines other = *this;
    other.followed_.reset();
    line_ = whole_.substr(0, 0);
    return other.show_line() && stops_(other);
}

void Lines::find_line() {
    while (take_line() && !show_line()) {
        if (before_others_.chunk && offset() > before_others_.chunk->start + kFar) {
            before_others_ = {};
        }
    }
}

void Lines::advance() {
    if (done()) {
        return;
    }
    if (followed_ && followed_->parts > 0) {
        before_others_ = at_;
    }
    find_line();
}

void Lines::advance_piece() {
    if (at_.is_cut && enter_next_chunk()) {
        take_piece();
        before_others_ = {};
        line_ = whole_;
        if (line_.empty()) {
            find_line();
        }
    } else {
        advance();
    }
}

Lines Lines::next() const {
    Lines later = *this;
    later.advance();
    return later;
}

void Lines::skip(std::size_t length) {
    std::string_view rest = line_.substr(length);
    drop_blanks(rest);
    if (rest.empty()) {
        advance_piece();
    } else {
        whole_ = line_ = rest;
        before_others_ = {};
        shown_to_all_ = true;
    }
}

std::uint64_t Lines::offset() const noexcept {
    return at_.chunk->start + (line_.data() - at_.chunk->piece.text.data());
}

void Lines::follow_speaker(bool (*stops)(const Lines&)) noexcept {
    followed_ = prefix_;
    stops_ = stops;
}

void Lines::follow_all() {
    followed_.reset();
    if (before_others_.chunk) {
        at_ = std::exchange(before_others_, {});
        find_line();
    } else if (!shown_to_all_ && !whole_.empty() && !show_line()) {
        find_line();
    }
}

void LinesAbove::add(const Lines& lines) {
    constexpr std::size_t kMostBytes = 2U << 20;
    Line line;
    for (; bytes_ > kMostBytes; lines_.pop_front()) {
        bytes_ -= sizeof(Line) + lines_.front().text.capacity();
        // Its memory serves again, unless it is that of an unusually long line.
        line.text = lines_.front().text.capacity() < 256 ? std::move(lines_.front().text) : "";
    }
    line.text = lines.text();
    line.number = lines.number();
    line.speaker = lines.speaker();
    bytes_ += sizeof(Line) + lines_.emplace_back(std::move(line)).text.capacity();
}

void LinesAbove::clear() noexcept {
    lines_.clear();
    bytes_ = 0;
}

std::optional<std::string_view> LinesAbove::last_after(std::string_view words) const noexcept {
    for (auto line = lines_.rbegin(); line != lines_.rend(); ++line) {
        if (const auto rest = after_inner_label(line->text, words)) {
            return rest;
        }
    }
    return std::nullopt;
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

std::optional<std::string_view> after_inner_label(std::string_view line, std::string_view label) noexcept {
    const std::string_view first = label.substr(0, label.find(' '));
    for (std::size_t at = line.find(first); at != std::string_view::npos; at = line.find(first, at + 1)) {
        if (const auto rest = after_label(line.substr(at), label)) {
            return rest;
        }
    }
    return std::nullopt;
}

}  // namespace bc635
