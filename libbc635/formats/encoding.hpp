#pragma once

#include <bc635/error.hpp>

#include <cstdint>
#include <functional>
#include <string>

namespace bc635 {

/// Fills the buffer with the next bytes of an input, and returns how many: 0 at its end. Throws Error.
using ReadBytes = std::function<std::size_t(char* buffer, std::size_t size)>;

/// The input itself failed, and not one run in it. It is no Error, so that no reader passes over it.
struct InputFailure {
    Error error;
};

/// Turns an input into UTF-8 with LF line endings, and without byte-order marks, terminal codes and no-break spaces.
/// Every line keeps its number.
class PlainText {
public:
    struct Piece {
        std::string text;
        bool is_cut = false;  ///< Its last line is very long, and goes on in the next piece.
        bool is_last = false;
    };

    explicit PlainText(ReadBytes read) : read_(std::move(read)) {}

    /// The next few whole lines. Throws InputFailure if they cannot be read, or are not text.
    Piece next();

private:
    enum class Encoding { kUnknown, kUtf8, kUtf16Little, kUtf16Big };

    std::string read_block();
    void choose_encoding(std::string_view start);
    std::string from_utf16(const std::string& block);
    std::size_t read_whole_lines();

    ReadBytes read_;
    Encoding encoding_ = Encoding::kUnknown;
    std::string half_character_;
    std::string pending_;
    std::uint64_t bytes_ = 0;
    bool at_end_ = false;
    bool in_quotes_ = false;
};

}  // namespace bc635
