#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "libbc635/base/output_file.hpp"

namespace bc635 {

/// An open file or pipe.
struct CaptureFile {
    Fd fd;
    std::string name;
};

/// What a destination has deleted to make room.
struct CaptureDeletions {
    std::uint64_t files = 0;
    std::uint64_t packets = 0;
};

/// Where a capture is written: one file, or a series of them.
class CaptureDestination {
public:
    struct Limits {
        std::uint64_t bytes = std::numeric_limits<std::uint64_t>::max();
        std::int64_t age_ns = std::numeric_limits<std::int64_t>::max();
    };

    virtual ~CaptureDestination() = default;

    /// What one file may reach before the next is opened.
    virtual Limits limits() const { return {}; }
    /// Whether `open_next` may be called more than once.
    virtual bool has_next() const noexcept { return false; }
    virtual CaptureDeletions deleted() const noexcept { return {}; }
    /// The time is the card's. Throws Error.
    virtual CaptureFile open_next(std::int64_t unix_ns) = 0;
};

/// A file that the user named, or standard output for "-". An existing file is whole until `open_next`.
class SingleFile final : public CaptureDestination {
public:
    /// Throws Error.
    explicit SingleFile(const Path& path);

    CaptureFile open_next(std::int64_t unix_ns) override;

private:
    std::optional<OutputFile> output_;
    CaptureFile file_;
};

}  // namespace bc635
