#pragma once

#include <bc635/value.hpp>

#include <string_view>

namespace bc635::cli {

/// To standard output. Each throws Error if that cannot be written.
void print(std::string_view text);
void print_json(const Value& value);
/// Each is one line on standard error, made printable.
void announce(std::string_view message);
void warn(std::string_view message);

/// The size of the terminal on standard output; 100 by 40 if it is none.
struct Screen {
    int columns = 100;
    int rows = 40;
    bool is_terminal = false;
};
Screen screen();

/// One line on standard error that is rewritten in place and erased at the end. Only a terminal gets it.
class ProgressLine {
public:
    ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { show(""); }

    bool visible() const noexcept { return visible_; }
    void show(std::string_view text) const;

private:
    bool visible_;
};

}  // namespace bc635::cli
