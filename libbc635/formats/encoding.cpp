#include "libbc635/formats/lines.hpp"

#include <endian.h>

#include <boost/nowide/utf/convert.hpp>

#include <algorithm>
#include <array>
#include <cstring>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Not by iconv, which loads a module for this that a small system may lack.
std::string from_utf16(std::string_view bytes, bool big_endian) {
    if (bytes.size() % 2 != 0) {
        throw bad_input("the UTF-16 text ends in the middle of a character; copy it again");
    }
    std::u16string units(bytes.size() / 2, 0);
    std::memcpy(units.data(), bytes.data(), bytes.size());
    for (char16_t& unit : units) {
        unit = big_endian ? be16toh(unit) : le16toh(unit);
    }
    return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

void refuse_packed_file(std::string_view bytes) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kUnpackers{{{"\x1f\x8b", "zcat"},
                                                                                       {"\3757zXZ", "xzcat"},
                                                                                       {"\x28\xb5\x2f\xfd", "zstdcat"},
                                                                                       {"BZh91AY", "bzcat"},
                                                                                       {"PK\3\4", ""}}};
    for (const auto& [magic, unpacker] : kUnpackers) {
        if (bytes.starts_with(magic)) {
            throw unpacker.empty() ? bad_input("it is a zip archive or a workbook; unpack it, or save it as CSV")
                                   : bad_input("it is compressed; pipe it through {} and give - as the file", unpacker);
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
    const bool has_end = length < text.size() && (is_title ? text[length] == '\a' : text[length] >= '@');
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

std::string cleaned(std::string_view text) {
    std::string clean;
    clean.reserve(text.size());
    bool in_quotes = false;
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

}  // namespace

std::string_view as_plain_text(std::string_view bytes, std::string& storage) {
    refuse_packed_file(bytes);
    // Every format starts in ASCII, so without a mark the places of the zero bytes give the byte order.
    const auto has_zeros_from = [&](std::size_t at) {
        return bytes.size() > 3 && bytes[at] == 0 && bytes[at + 2] == 0 && bytes[1 - at] != 0;
    };
    const bool big_endian = bytes.starts_with("\xfe\xff") || has_zeros_from(0);
    if (big_endian || bytes.starts_with("\xff\xfe") || has_zeros_from(1)) {
        storage = from_utf16(bytes, big_endian);
        bytes = storage;
    }
    refuse_binary_data(bytes);
    if (plain_length(bytes) < bytes.size()) {
        storage = cleaned(bytes);
        bytes = storage;
    }
    return bytes;
}

}  // namespace bc635
