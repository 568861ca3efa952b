#include "engine/packets/file_notes.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/capture/options.hpp"
#include "engine/capture/pcapng.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

std::string_view noted_value(std::string_view comment, std::string_view key) {
    const std::size_t at = comment.find(fmt::format(" {}=", key));
    const std::string_view rest = at == std::string_view::npos ? "" : comment.substr(at + key.size() + 2);
    return rest.substr(0, rest.find(' '));
}

}  // namespace

void FileNotes::read(std::string_view bytes) {
    if (!is_readable_) {
        return;
    }
    std::string_view rest = partial_block_.append(bytes);
    while (rest.size() >= pcapng::kShortestBlock) {
        const std::optional<std::size_t> length = pcapng::block_length(rest, offset_ == 0);
        is_readable_ = length.has_value();
        if (!length || *length > rest.size()) {
            break;
        }
        offset_ += *length;
        read_block(rest.substr(0, *length));
        rest.remove_prefix(*length);
    }
    partial_block_.erase(0, partial_block_.size() - rest.size());
}

void FileNotes::read_block(std::string_view block) {
    // Only a filter that passes nothing for days lets so many wait.
    constexpr std::size_t kMostUnreached = 10'000;
    for (const std::string_view comment : pcapng::comments_in(block)) {
        if (comment.starts_with("bc635 ")) {
            unreached_.push_back({offset_, std::string(comment.substr(0, pcapng::Batch::kLongestComment))});
        }
        if (unreached_.size() > kMostUnreached) {
            reach(unreached_.front().block_end);
        }
    }
}

void FileNotes::reach(std::uint64_t offset) {
    for (; has_news() && unreached_.front().block_end <= offset; unreached_.pop_front()) {
        apply(unreached_.front().text);
    }
}

void FileNotes::apply(std::string_view comment) {
    if (comment.starts_with("bc635 gap ")) {
        is_broken_ = true;
    } else if (comment.starts_with("bc635 clock=")) {
        const std::string_view clock = noted_value(comment, "clock");
        const std::string_view steps = noted_value(comment, "steps");
        is_broken_ = is_broken_ || clock != clock_ || steps != steps_;
        clock_ = clock;
        steps_ = steps;
        is_simulated_ = is_simulated_ || clock == "simulated";
        is_stale_ = noted_value(comment, "status") == "stale";
        by_hardware_ = noted_value(comment, "stamps") == stamps_name(Stamps::kHardware);
    }
}

std::uint64_t FileNotes::count_packet() {
    breaks_ += std::exchange(is_broken_, false) && packets_ > 0 ? 1 : 0;
    ++packets_;
    stale_packets_ += is_stale_ ? 1 : 0;
    hardware_packets_ += by_hardware_ ? 1 : 0;
    return 4 * breaks_ + (is_stale_ ? 2 : 0) + (by_hardware_ ? 1 : 0);
}

void FileNotes::describe(Result& result) const {
    if (clock_.empty()) {
        return;
    }
    const bool is_mixed = hardware_packets_ > 0 && hardware_packets_ < packets_;
    result.conditions.set("clock", printable(clock_))
        .set("stamps", is_mixed ? "mixed" : stamps_name(hardware_packets_ > 0 ? Stamps::kHardware : Stamps::kKernel));
    result.simulated = is_simulated_;
    if (breaks_ > 0) {
        result.warnings.push_back(
            fmt::format("the clock jumped or the capture paused at {} of the gaps between packets, which are left out",
                        format_count(breaks_)));
    }
    if (stale_packets_ > 0) {
        result.warnings.push_back(fmt::format("{} of {} packets have a stale stamp, so their times are in doubt",
                                              format_count(stale_packets_), format_count(packets_)));
    }
    if (is_mixed) {
        result.warnings.push_back(
            fmt::format("{} of {} packets have no hardware stamp; gaps between stamps of two kinds are left out",
                        format_count(packets_ - hardware_packets_), format_count(packets_)));
    }
}

}  // namespace bc635
