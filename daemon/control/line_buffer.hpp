#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bc635::daemon {

/// Cuts a stream into lines. Feed it only while it has no line to give, and it holds one line and one feed at most.
class LineBuffer {
public:
    struct Line {
        std::string text;       ///< Without its newline.
        bool too_long = false;  ///< Given as soon as the limit is passed, without text. The rest of it is dropped.
    };

    explicit LineBuffer(std::size_t longest) : longest_(longest) {}

    void feed(std::string_view data);
    /// The stream has ended, so a last line needs no newline.
    void finish();

    bool has_line() const noexcept;
    std::optional<Line> take();

private:
    std::size_t longest_;
    std::string held_;
    bool dropping_ = false;
};

}  // namespace bc635::daemon
