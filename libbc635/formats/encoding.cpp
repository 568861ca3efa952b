#include "libbc635/formats/encoding.hpp"

#include <algorithm>
#include <array>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

void append_utf8(std::string& text, char32_t code) {
    constexpr std::array<unsigned, 4> kLeadBits{0x00, 0xc0, 0xe0, 0xf0};
    const unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(kLeadBits.at(trailing) | code >> (6 * trailing));
    for (unsigned left = trailing; left > 0; --left) {
        text += static_cast<char>(0x80 | (code >> (6 * (left - 1)) & 0x3f));
    }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
    if (bytes.size() % 2 != 0) {
        throw bad_input("the UTF-16 text ends in the middle of a character; copy it again");
    }
    const auto unit_at = [&](std::size_t offset) -> char32_t {
        const auto first = static_cast<unsigned char>(bytes[offset]);
        const auto second = static_cast<unsigned char>(bytes[offset + 1]);
        return big_endian ? first << 8 | second : second << 8 | first;
    };
    std::string text;
    for (std::size_t offset = 0; offset < bytes.size(); offset += 2) {
        char32_t code = unit_at(offset);
        if ((code & 0xfc00) == 0xd800 && offset + 2 < bytes.size() && (unit_at(offset + 2) & 0xfc00) == 0xdc00) {
            offset += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(offset) & 0x3ff));
        }
        append_utf8(text, code);
    }
    return text;
}

}  // namespace

std::string_view as_utf8(std::string_view bytes, std::string& storage) {
    constexpr std::string_view kMark = "\xef\xbb\xbf";
    // Every format starts in ASCII, so without a mark the place of the zero byte gives the byte order.
    const bool little_endian = bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0);
    const bool big_endian = bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0);
    if (little_endian || big_endian) {
        storage = from_utf16(bytes, big_endian);
        bytes = storage;
    }
    return bytes.starts_with(kMark) ? bytes.substr(kMark.size()) : bytes;
}

bool LineReader::next() {
    if (rest_.empty()) {
        return false;
    }
    line_ = {rest_.begin(), std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; })};
    rest_.remove_prefix(line_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++number_;
    return true;
}

}  // namespace bc635
