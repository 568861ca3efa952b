#pragma once

#include <string>
#include <string_view>

namespace bc635 {

/// The text as UTF-8 without a byte-order mark. UTF-16, which a Windows redirect writes, is converted into `storage`;
/// anything else is not copied. Throws Error for UTF-16 that is cut short.
std::string_view as_utf8(std::string_view bytes, std::string& storage);

/// Hands out the lines of a text without their endings, which may be LF, CRLF or CR.
class LineReader {
public:
    explicit LineReader(std::string_view text) : rest_(text) {}

    /// False at the end of the text.
    bool next();
    std::string_view line() const noexcept { return line_; }
    /// Counted from 1.
    std::size_t number() const noexcept { return number_; }

private:
    std::string_view rest_;
    std::string_view line_;
    std::size_t number_ = 0;
};

}  // namespace bc635
