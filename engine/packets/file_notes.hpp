#pragma once

#include <bc635/result.hpp>

#include <deque>
#include <string>
#include <string_view>

namespace bc635 {

/// Follows the comments in which our own capture describes its clock. libpcap passes over them.
class FileNotes {
public:
    /// Takes the file's next bytes, which may be ahead of its packets.
    void read(std::string_view bytes);
    bool has_news() const noexcept { return !unreached_.empty(); }
    /// Applies the comments in the file's first so many bytes.
    void reach(std::uint64_t offset);
    /// Counts a packet under the comment that now holds, and returns the era of its stamp.
    std::uint64_t count_packet();
    /// Adds conditions and warnings.
    void describe(Result& result) const;

private:
    struct Comment {
        std::uint64_t block_end;
        std::string text;
    };

    void read_block(std::string_view block);
    void apply(std::string_view comment);

    bool is_readable_ = true;
    std::string partial_block_;
    std::uint64_t offset_ = 0;
    std::deque<Comment> unreached_;

    std::string clock_;
    std::string steps_;
    bool is_simulated_ = false;
    bool is_stale_ = false;
    bool by_hardware_ = false;
    bool is_broken_ = false;  ///< Since the last packet.
    std::uint64_t breaks_ = 0;
    std::uint64_t packets_ = 0;
    std::uint64_t stale_packets_ = 0;
    std::uint64_t hardware_packets_ = 0;
};

}  // namespace bc635
