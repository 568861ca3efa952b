#include "engine/capture/pcapng.hpp"

#include <sys/utsname.h>

#include <array>
#include <cstring>
#include <fstream>

#include "libbc635/base/text.hpp"

namespace bc635::pcapng {
namespace {

enum BlockType : std::uint32_t { kInterface = 1, kStatistics = 5, kPacket = 6, kSection = 0x0A0D0D0A };

constexpr std::uint32_t kByteOrderMark = 0x1A2B3C4D;
constexpr std::uint16_t kComment = 1;
constexpr std::uint16_t kDropCount = 4;
constexpr std::size_t kPacketDataOffset = 28;

constexpr std::size_t padded(std::size_t size) noexcept {
    return (size + 3) & ~std::size_t{3};
}

template <typename T>
T load(const char* from) noexcept {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

/// The high word comes first, whatever the byte order.
std::array<std::uint32_t, 2> stamp_words(std::int64_t ns) noexcept {
    const auto count = static_cast<std::uint64_t>(std::max<std::int64_t>(ns, 0));
    return {static_cast<std::uint32_t>(count >> 32), static_cast<std::uint32_t>(count)};
}

/// Lays one block into memory that is known to be large enough.
class BlockBuilder {
public:
    BlockBuilder(char* start, BlockType type) noexcept : start_(start), end_(start) {
        put(type);
        put(std::uint32_t{0});
    }

    template <typename T>
    void put(const T& value) noexcept {
        std::memcpy(end_, &value, sizeof value);
        end_ += sizeof value;
    }

    void put_padded(std::string_view bytes) noexcept {
        std::memset(end_ + (bytes.size() & ~std::size_t{3}), 0, 4);
        std::memcpy(end_, bytes.data(), bytes.size());
        end_ += padded(bytes.size());
    }

    void text_option(std::uint16_t code, std::string_view text) noexcept {
        put(code);
        put(static_cast<std::uint16_t>(text.size()));
        put_padded(text);
        has_options_ = true;
    }

    template <typename T>
    void option(std::uint16_t code, const T& value) noexcept {
        text_option(code, {reinterpret_cast<const char*>(&value), sizeof value});
    }

    /// Returns the block's length.
    std::size_t finish() noexcept {
        if (has_options_) {
            put(std::uint32_t{0});
        }
        const auto length = static_cast<std::uint32_t>(end_ - start_ + 4);
        put(length);
        std::memcpy(start_ + 4, &length, sizeof length);
        return length;
    }

private:
    char* start_;
    char* end_;
    bool has_options_ = false;
};

using TextOptions = std::vector<std::pair<std::uint16_t, std::string>>;

template <typename Body>
std::string block_with_texts(BlockType type, const Body& body, const TextOptions& options) {
    constexpr std::size_t kLongestOption = 0xFFFF;
    std::size_t room = 64;
    for (const auto& [code, text] : options) {
        room += text.size() + 8;
    }
    std::string bytes(room, '\0');
    BlockBuilder block(bytes.data(), type);
    body(block);
    for (const auto& [code, text] : options) {
        block.text_option(code, std::string_view(text).substr(0, kLongestOption));
    }
    bytes.resize(block.finish());
    return bytes;
}

}  // namespace

std::string header(const CapturedLink& link, std::string_view description, const std::vector<std::string>& comments) {
    enum SectionOption : std::uint16_t { kSystem = 3, kApplication = 4 };
    enum InterfaceOption : std::uint16_t { kName = 2, kDescription = 3, kResolution = 9, kFilter = 11 };

    utsname system{};
    uname(&system);
    TextOptions of_section{{kSystem, std::string(system.sysname) + " " + system.release},
                           {kApplication, "bc635 " BC635_VERSION}};
    for (const std::string& comment : comments) {
        of_section.emplace_back(kComment, comment);
    }
    const auto section = [](BlockBuilder& block) {
        block.put(kByteOrderMark);
        block.put(std::array<std::uint16_t, 2>{1, 0});
        block.put(std::int64_t{-1});
    };

    TextOptions of_interface{{kName, printable(link.interface)}, {kDescription, std::string(description)}};
    if (!link.filter.empty()) {
        of_interface.emplace_back(kFilter, '\0' + link.filter);
    }
    const auto interface = [&link](BlockBuilder& block) {
        block.put(std::array<std::uint16_t, 2>{link.type, 0});
        block.put(link.snap_length);
        block.option(kResolution, std::uint8_t{9});
    };
    return block_with_texts(kSection, section, of_section) + block_with_texts(kInterface, interface, of_interface);
}

std::string statistics(const Statistics& totals) {
    enum StatisticsOption : std::uint16_t { kStart = 2, kEnd, kInterfaceDropped = 5, kAccepted, kDropped, kDelivered };
    std::string bytes(kStatisticsBytes, '\0');
    BlockBuilder block(bytes.data(), kStatistics);
    block.put(std::uint32_t{0});
    block.put(stamp_words(totals.end_ns));
    block.option(kStart, stamp_words(totals.start_ns));
    block.option(kEnd, stamp_words(totals.end_ns));
    block.option(kInterfaceDropped, totals.dropped_by_interface);
    block.option(kAccepted, totals.written + totals.dropped);
    block.option(kDropped, totals.dropped);
    block.option(kDelivered, totals.written);
    block.finish();
    return bytes;
}

std::uint64_t count_packets(const Path& path) {
    std::ifstream file(path, std::ios::binary);
    std::array<char, kStatisticsBytes> last{};
    file.seekg(-static_cast<std::streamoff>(last.size()), std::ios::end).read(last.data(), last.size());
    if (load<std::uint32_t>(last.data()) == kStatistics && load<std::uint32_t>(&last[4]) == last.size() &&
        load<std::uint32_t>(&last[last.size() - 4]) == last.size()) {
        return load<std::uint64_t>(&last[last.size() - 16]);
    }
    file.clear();
    file.seekg(0);
    std::uint64_t packets = 0;
    for (std::array<char, 8> head{}; file.read(head.data(), head.size());) {
        const std::streamsize rest = std::streamsize{load<std::uint32_t>(&head[4])} - 8;
        if (rest <= 0 || file.ignore(rest).gcount() != rest) {
            break;
        }
        packets += load<std::uint32_t>(head.data()) == kPacket ? 1 : 0;
    }
    return packets;
}

std::optional<std::size_t> block_length(std::string_view start, bool is_first) noexcept {
    constexpr std::size_t kLongestBlock = std::size_t{16} << 20;  // As libpcap.
    const bool is_section = load<std::uint32_t>(&start.front()) == kSection;
    const std::size_t length = load<std::uint32_t>(&start[4]);
    const bool is_ours = is_section ? load<std::uint32_t>(&start[8]) == kByteOrderMark : !is_first;
    return is_ours && length >= kShortestBlock && length <= kLongestBlock ? std::optional(length) : std::nullopt;
}

std::vector<std::string_view> comments_in(std::string_view block) {
    constexpr std::size_t kSectionOptionsOffset = 24;
    const auto type = load<std::uint32_t>(&block.front());
    std::vector<std::string_view> comments;
    if ((type != kSection && type != kPacket) || block.size() < kPacketDataOffset) {
        return comments;
    }
    std::size_t at = type == kSection ? kSectionOptionsOffset
                                      : kPacketDataOffset + padded(load<std::uint32_t>(&block[kPacketDataOffset - 8]));
    while (at + 8 <= block.size()) {
        const std::size_t size = load<std::uint16_t>(&block[at + 2]);
        if (load<std::uint16_t>(&block[at]) == kComment) {
            comments.push_back(block.substr(at + 4, size));
        }
        at += 4 + padded(size);
    }
    return comments;
}

void Batch::add(const CapturedPacket& packet, std::int64_t stamp_ns, std::uint64_t dropped_before,
                std::string_view comment) {
    if (const std::size_t needed = whole_.bytes + packet.bytes.size() + kMostOverhead; needed > storage_.size())
        [[unlikely]] {
        storage_.resize(2 * needed);
    }
    // The last write has pushed the batch out of the nearest cache.
    __builtin_prefetch(storage_.data() + whole_.bytes + 1024, 1);
    __builtin_prefetch(storage_.data() + whole_.bytes + 1088, 1);
    BlockBuilder block(storage_.data() + whole_.bytes, kPacket);
    block.put(std::uint32_t{0});
    block.put(stamp_words(stamp_ns));
    block.put(static_cast<std::uint32_t>(packet.bytes.size()));
    block.put(packet.wire_length);
    block.put_padded(packet.bytes);
    if (dropped_before > 0) [[unlikely]] {
        block.option(kDropCount, dropped_before);
    }
    if (!comment.empty()) {
        block.text_option(kComment, comment.substr(0, kLongestComment));
    }
    whole_.bytes += block.finish();
    ++whole_.packets;
    whole_.drops_marked += dropped_before;
}

Batch::Part Batch::within(std::size_t bytes) const noexcept {
    if (bytes >= whole_.bytes) {
        return whole_;
    }
    for (Part part;; ++part.packets) {
        const char* const block = storage_.data() + part.bytes;
        const auto length = load<std::uint32_t>(block + 4);
        if (part.bytes + length > bytes) {
            return part;
        }
        const std::size_t options = kPacketDataOffset + padded(load<std::uint32_t>(block + kPacketDataOffset - 8));
        if (options + 4 < length && load<std::uint16_t>(block + options) == kDropCount) {
            part.drops_marked += load<std::uint64_t>(block + options + 4);
        }
        part.bytes += length;
    }
}

}  // namespace bc635::pcapng
