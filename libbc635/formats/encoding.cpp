#include "libbc635/formats/encoding.hpp"

#include <endian.h>

#include <boost/nowide/utf/convert.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kInputBlock = 64U << 10;
constexpr std::size_t kLongestWholeLine = 1U << 20;

void refuse_packed_file(std::string_view bytes) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kUnpackers{{{"\x1f\x8b", "zcat"},
                                                                                       {"\3757zXZ", "xzcat"},
                                                                                       {"\x28\xb5\x2f\xfd", "zstdcat"},
                                                                                       {"BZh91AY", "bzcat"},
                                                                                       {"PK\3\4", ""}}};
    for (const auto& [magic, unpacker] : kUnpackers) {
        if (bytes.starts_with(magic)) {
            throw unpacker.empty() ? bad_input("it is a zip archive or a workbook; unpack it, or save it as CSV")
                                   : bad_input("it is compressed; unpack it first, as with {}", unpacker);
        }
    }
}

void refuse_binary_data(std::string_view text) {
    // A serial console leaves the odd zero byte in a log, so a few do not make it binary.
    const std::string_view start = text.substr(0, 4096);
    if (static_cast<std::size_t>(std::ranges::count(start, '\0')) > start.size() / 8) {
        throw bad_input("line 1: it holds binary data; give text in UTF-8 or UTF-16");
    }
}

constexpr bool is_plain(char c) {
    return (static_cast<unsigned char>(c - ' ') < 0x5f) != (static_cast<unsigned char>(c - '\t') < 2);
}

/// The length of the start that needs no cleaning.
std::size_t plain_length(std::string_view text) {
    // Blocks of a fixed size, without a branch, let the compiler use vector instructions.
    constexpr std::size_t kBlock = 64;
    std::size_t length = 0;
    for (; length + kBlock <= text.size(); length += kBlock) {
        const char* block = text.data() + length;
        unsigned char others = 0;
        for (std::size_t i = 0; i < kBlock; ++i) {
            others |= is_plain(block[i]) ? 0 : 1;
        }
        if (others != 0) {
            break;
        }
    }
    while (length < text.size() && is_plain(text[length])) {
        ++length;
    }
    return length;
}

/// Colours and cursor moves end in a letter, and window titles in a bell or another escape. None passes a line's end.
std::size_t escape_length(std::string_view text) {
    const bool is_title = text.starts_with("\x1b]");
    std::size_t length = is_title || text.starts_with("\x1b[") ? 2 : 1;
    const auto continues = [&](char c) {
        return is_title ? static_cast<unsigned char>(c) >= ' ' : c >= ' ' && c < '@';
    };
    while (length < text.size() && continues(text[length])) {
        ++length;
    }
    const bool has_end =
        length < text.size() && (is_title ? text[length] == '\a' : text[length] >= '@' && text[length] <= '~');
    return length + (has_end ? 1 : 0);
}

struct Replacement {
    std::size_t length;
    std::string_view text;
};

/// For the character at the start of the text, which is not plain.
Replacement replacement_for(std::string_view text, bool in_quotes) {
    if (text[0] == '\r') {
        // A terminal's log has a second carriage return before the line feed.
        return {text.starts_with("\r\r\n") ? 3U : text.starts_with("\r\n") ? 2U : 1U, "\n"};
    }
    if (text[0] == '\x1b') {
        return {escape_length(text), ""};
    }
    // The last two are the no-break space and the micro sign of Windows-1252.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kLookalikes{{{"\ufeff", ""},
                                                                                         {"\u200b", ""},
                                                                                         {"\u00a0", " "},
                                                                                         {"\u2009", " "},
                                                                                         {"\u202f", " "},
                                                                                         {"\u2212", "-"},
                                                                                         {"\f", " "},
                                                                                         {"\x1a", " "},
                                                                                         {"\xa0", " "},
                                                                                         {"\xb5", "\u00b5"}}};
    for (const auto& [found, meant] : kLookalikes) {
        if (!in_quotes && text.starts_with(found)) {
            return {found.size(), meant};
        }
    }
    const std::size_t length = std::max<std::size_t>(utf8_length(text), 1);
    return {length, text.substr(0, length)};
}

/// Whether a quotation is open after this piece. A label in JSON or CSV must keep its own characters.
bool ends_in_quotes(std::string_view piece, bool in_quotes) {
    if (const std::size_t line_end = piece.rfind('\n'); line_end != std::string_view::npos) {
        piece.remove_prefix(line_end);
        in_quotes = false;
    }
    for (std::size_t at = piece.find('"'); at != std::string_view::npos; at = piece.find('"', at + 1)) {
        in_quotes = at > 0 && piece[at - 1] == '\\' ? in_quotes : !in_quotes;
    }
    return in_quotes;
}

std::string cleaned(std::string_view text, bool in_quotes) {
    std::string clean;
    clean.reserve(text.size());
    while (!text.empty()) {
        const std::string_view plain = text.substr(0, plain_length(text));
        clean += plain;
        text.remove_prefix(plain.size());
        if (!text.empty()) {
            in_quotes = text[0] != '\r' && ends_in_quotes(plain, in_quotes);
            const Replacement replacement = replacement_for(text, in_quotes);
            clean += replacement.text;
            text.remove_prefix(replacement.length);
        }
    }
    return clean;
}

/// The length up to the last such character, or 0.
std::size_t length_through_last(std::string_view text, char wanted) {
    const auto* found = static_cast<const char*>(memrchr(text.data(), wanted, text.size()));
    return found == nullptr ? 0 : found + 1 - text.data();
}

std::size_t whole_lines_length(std::string_view text) {
    const std::size_t length = length_through_last(text, '\n');
    // A line feed may still follow the carriage returns at the end.
    return length > 0 ? length : length_through_last(text.substr(0, text.find_last_not_of('\r') + 1), '\r');
}

}  // namespace

std::string PlainText::read_block() {
    std::string block(kInputBlock, '\0');
    std::size_t size = 0;
    while (size < block.size() && !at_end_) {
        const std::size_t got = read_(block.data() + size, block.size() - size);
        at_end_ = got == 0;
        size += got;
    }
    block.resize(size);
    bytes_ += size;
    if (bytes_ > kLargestResultFile) {
        throw bad_input("it holds more than the limit of {} MiB", kLargestResultFile >> 20);
    }
    return block;
}

void PlainText::choose_encoding(std::string_view start) {
    refuse_packed_file(start);
    // Every format starts in ASCII, so without a mark the places of the zero bytes give the byte order.
    const auto has_zeros_from = [&](std::size_t at) {
        return start.size() > 3 && start[at] == 0 && start[at + 2] == 0 && start[1 - at] != 0;
    };
    encoding_ = start.starts_with("\xfe\xff") || has_zeros_from(0)   ? Encoding::kUtf16Big
                : start.starts_with("\xff\xfe") || has_zeros_from(1) ? Encoding::kUtf16Little
                                                                     : Encoding::kUtf8;
}

/// Not by iconv, which loads a module for this that a small system may lack.
std::string PlainText::from_utf16(const std::string& block) {
    if (block.size() % 2 != 0) {
        throw bad_input("the UTF-16 text ends in the middle of a character; copy it again");
    }
    const std::string bytes = std::exchange(half_character_, {}) + block;
    std::u16string units(bytes.size() / 2, 0);
    std::memcpy(units.data(), bytes.data(), bytes.size());
    for (char16_t& unit : units) {
        unit = encoding_ == Encoding::kUtf16Big ? be16toh(unit) : le16toh(unit);
    }
    if (!at_end_ && boost::nowide::utf::utf_traits<char16_t>::is_first_surrogate(units.back())) {
        units.pop_back();
        half_character_ = bytes.substr(bytes.size() - 2);
    }
    return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

/// Returns their length, or 0 for a line that is too long to hold at once.
std::size_t PlainText::read_whole_lines() {
    std::size_t length = 0;
    while (length == 0 && !at_end_ && pending_.size() < kLongestWholeLine) {
        const std::string block = read_block();
        const bool is_first = encoding_ == Encoding::kUnknown;
        if (is_first) {
            choose_encoding(block);
        }
        if (encoding_ == Encoding::kUtf8) {
            pending_ += block;
        } else {
            pending_ += from_utf16(block);
        }
        if (is_first) {
            refuse_binary_data(pending_);
        }
        length = whole_lines_length(pending_);
    }
    return at_end_ ? pending_.size() : length;
}

PlainText::Piece PlainText::next() {
    std::size_t length = 0;
    try {
        length = read_whole_lines();
    } catch (const Error& error) {
        throw InputFailure{error};
    }
    Piece piece{.is_cut = length == 0 && !at_end_, .is_last = at_end_};
    if (piece.is_cut) {
        // After a mark of JSON or XML, where no character or number is split.
        const std::size_t mark = pending_.find_last_of(",> ");
        length = mark == std::string::npos || mark < kInputBlock ? pending_.size() : mark + 1;
    }
    piece.text = std::exchange(pending_, pending_.substr(length));
    piece.text.resize(length);
    if (plain_length(piece.text) < length) {
        piece.text = cleaned(piece.text, in_quotes_);
    }
    in_quotes_ = piece.is_cut && ends_in_quotes(piece.text, in_quotes_);
    return piece;
}

}  // namespace bc635
