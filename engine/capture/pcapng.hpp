#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/capture/packet.hpp"
#include "libbc635/base/file.hpp"

/// The blocks of the pcapng format, in this machine's byte order, with nanosecond stamps.
namespace bc635::pcapng {

/// A section header and the description of its one interface.
std::string header(const CapturedLink& link, std::string_view description, const std::vector<std::string>& comments);

struct Statistics {
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
    std::uint64_t written = 0;
    std::uint64_t dropped = 0;
    std::uint64_t dropped_by_interface = 0;
};

inline constexpr std::size_t kStatisticsBytes = 100;
std::string statistics(const Statistics& totals);

/// The packets in a file of one section that we wrote. Only one that a crash cut short is read through.
std::uint64_t count_packets(const Path& path);

inline constexpr std::size_t kShortestBlock = 12;
/// Of the block that starts with these bytes, which are at least that many. Nothing if it cannot be one of ours.
std::optional<std::size_t> block_length(std::string_view start, bool is_first) noexcept;
/// Those of a whole section header or packet block.
std::vector<std::string_view> comments_in(std::string_view block);

/// Packet blocks, gathered for one write.
class Batch {
public:
    /// The whole blocks at the start of a batch.
    struct Part {
        std::size_t bytes = 0;
        std::uint64_t packets = 0;
        std::uint64_t drops_marked = 0;
    };

    static constexpr std::size_t kLongestComment = 256;
    /// The most that a block adds to its packet's bytes.
    static constexpr std::size_t kMostOverhead = 56 + kLongestComment;

    /// A longer comment is cut short.
    void add(const CapturedPacket& packet, std::int64_t stamp_ns, std::uint64_t dropped_before,
             std::string_view comment);

    std::string_view bytes() const noexcept { return {storage_.data(), whole_.bytes}; }
    const Part& whole() const noexcept { return whole_; }
    /// What a write of only that many bytes has saved.
    Part within(std::size_t bytes) const noexcept;
    void clear() noexcept { whole_ = {}; }

private:
    std::vector<char> storage_;
    Part whole_;
};

}  // namespace bc635::pcapng
