#include "daemon/control/line_buffer.hpp"

namespace bc635::daemon {

void LineBuffer::feed(std::string_view data) {
    if (dropping_) {
        const std::size_t end = data.find('\n');
        if (end == std::string_view::npos) {
            return;
        }
        data.remove_prefix(end + 1);
        dropping_ = false;
    }
    held_ += data;
}

void LineBuffer::finish() {
    if (!held_.empty() && held_.back() != '\n') {
        held_ += '\n';
    }
}

bool LineBuffer::has_line() const noexcept {
    return held_.size() > longest_ || held_.find('\n') != std::string::npos;
}

std::optional<LineBuffer::Line> LineBuffer::take() {
    if (!has_line()) {
        return std::nullopt;
    }
    const std::size_t end = held_.find('\n');
    Line line = end > longest_ ? Line{.too_long = true} : Line{held_.substr(0, end)};
    dropping_ = end == std::string::npos;
    held_.erase(0, dropping_ ? end : end + 1);
    if (held_.empty()) {
        held_.shrink_to_fit();
    }
    return line;
}

}  // namespace bc635::daemon
