#include <algorithm>
#include <array>
#include <cstdio>

#include "engine/capture/packet_file.hpp"
#include "engine/packets/packets.hpp"
#include "engine/packets/traffic.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// It holds the comments of a section that we wrote, which libpcap passes over.
constexpr std::size_t kPacketFileHeadBytes = 1024;

void note_own_clock(std::string_view head, Result& result) {
    constexpr std::string_view kStart = "bc635 clock=";
    if (const std::size_t at = head.find(kStart); at != std::string_view::npos) {
        const std::string_view note = head.substr(at + kStart.size());
        const std::string_view clock = note.substr(0, note.find(' '));
        const bool by_hardware = note.find(" stamps=hardware") != std::string_view::npos;
        result.conditions.set("clock", clock)
            .set("stamps", stamps_name(by_hardware ? Stamps::kHardware : Stamps::kKernel));
        result.simulated = clock == "simulated";
    }
}

/// Takes over the file.
Result arrivals_in(std::FILE* file, std::string_view head, const ReadOptions& options) {
    if (file == nullptr) {
        throw environment_error("cannot read its packets: {}", errno_text());
    }
    Result result{.kind = "arrivals", .label = options.label, .source = "capture"};
    std::optional<Traffic> traffic;
    std::int64_t last_ns = 0;
    const auto damage = read_packet_file(file, options.packet_filter, [&](const FiledPacket& packet) {
        if (!traffic) {
            traffic.emplace(options.packet_period_ns, packet.unix_ns);
            result.started_unix_ns = packet.unix_ns;
        }
        last_ns = std::max(last_ns, packet.unix_ns);
        traffic->add({packet.unix_ns, packet.unix_ns, true, std::hash<std::string>{}(packet.flow),
                      NumberedPacket::decode(packet.udp_payload)});
    });
    if (!traffic) {
        throw bad_input("it holds no packets{}{}", options.packet_filter.empty() ? "" : " that pass the filter",
                        damage ? " before this fault: " + printable(*damage) : "");
    }
    if (damage) {
        result.complete = false;
        result.warnings.push_back("the file is read only up to this fault: " + *damage);
    }
    result.duration_ns = last_ns - *result.started_unix_ns;
    result.conditions.set("filter", unless_empty(options.packet_filter));
    note_own_clock(head, result);
    Series gaps = traffic->describe(result, last_ns);
    if (!options.packet_period_ns) {
        result.series.push_back(std::move(gaps));
    }
    return result;
}

}  // namespace

std::optional<Result> arrivals_in_file(const Path& path, const ReadOptions& options) {
    // A look at a pipe would take from it.
    std::error_code ignored;
    std::FILE* const file = std::filesystem::is_regular_file(path, ignored) ? std::fopen(path.c_str(), "re") : nullptr;
    if (file == nullptr) {
        return std::nullopt;
    }
    std::array<char, kPacketFileHeadBytes> bytes{};
    const std::string_view head(bytes.data(), std::fread(bytes.data(), 1, bytes.size(), file));
    if (!starts_packet_file(head) || std::fseek(file, 0, SEEK_SET) != 0) {
        std::fclose(file);
        return std::nullopt;
    }
    Result result = with_context(quote(path.native()), [&] { return arrivals_in(file, head, options); });
    result.label = options.label.empty() ? path.stem().native() : options.label;
    return result;
}

std::optional<Result> arrivals_in_bytes(std::string_view content, const ReadOptions& options) {
    if (!starts_packet_file(content)) {
        return std::nullopt;
    }
    return arrivals_in(fmemopen(const_cast<char*>(content.data()), content.size(), "r"),
                       content.substr(0, kPacketFileHeadBytes), options);
}

}  // namespace bc635
