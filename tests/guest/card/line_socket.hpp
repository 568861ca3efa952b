#pragma once

#include <unistd.h>

#include <array>
#include <optional>
#include <string>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::guest {

/// A socket that carries lines of text.
class LineSocket {
public:
    explicit LineSocket(Fd fd) : fd_(std::move(fd)) {}

    [[nodiscard]] int fd() const { return fd_.get(); }

    /// A failure shows as the end of the input.
    void send(const std::string& line) const { write_all(fd(), line + '\n'); }

    /// Waits for a line; nothing at the end of the input.
    std::optional<std::string> receive() {
        while (pending_.find('\n') == std::string::npos) {
            std::array<char, 512> chunk{};
            const ssize_t size = read(fd(), chunk.data(), chunk.size());
            if (size <= 0) {
                return std::nullopt;
            }
            pending_.append(chunk.data(), static_cast<std::size_t>(size));
        }
        std::string line = pending_.substr(0, pending_.find('\n'));
        pending_.erase(0, line.size() + 1);
        return line;
    }

private:
    Fd fd_;
    std::string pending_;
};

}  // namespace bc635::guest
