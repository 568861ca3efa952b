#include <algorithm>
#include <cstdio>
#include <exception>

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

/// For libpcap, which reads only a FILE. An exception must not pass through C.
class InputAsFile {
public:
    explicit InputAsFile(const ReadBytes& input) : input_(input) {}

    std::FILE* open() {
        std::FILE* const file = fopencookie(this, "r", {.read = read});
        return file != nullptr ? file : throw std::bad_alloc();
    }
    void rethrow() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

private:
    static ssize_t read(void* cookie, char* buffer, std::size_t size) {
        InputAsFile& self = *static_cast<InputAsFile*>(cookie);
        try {
            return static_cast<ssize_t>(self.input_(buffer, size));
        } catch (const std::exception&) {
            self.failure_ = std::current_exception();
            return -1;
        }
    }

    const ReadBytes& input_;
    std::exception_ptr failure_;
};

Result arrivals_in(const ReadBytes& input, std::string_view head, const ReadOptions& options) {
    InputAsFile file(input);
    Result result{.kind = "arrivals", .label = options.label, .source = "capture"};
    std::optional<Traffic> traffic;
    std::int64_t last_ns = 0;
    const auto damage = read_packet_file(file.open(), options.packet_filter, [&](const FiledPacket& packet) {
        if (!traffic) {
            traffic.emplace(options.packet_period_ns, packet.unix_ns);
            result.started_unix_ns = packet.unix_ns;
        }
        last_ns = std::max(last_ns, packet.unix_ns);
        traffic->add({packet.unix_ns, packet.unix_ns, true, std::hash<std::string>{}(packet.flow),
                      NumberedPacket::decode(packet.udp_payload)});
    });
    file.rethrow();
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

Result read_arrivals_or(const ReadBytes& input, const ReadOptions& options,
                        const std::function<Result(const ReadBytes&, const ReadOptions&)>& read_other) {
    std::string head(kPacketFileHeadBytes, '\0');
    std::size_t filled = 0;
    bool ended = false;
    while (filled < head.size() && !ended) {
        const std::size_t more = input(&head[filled], head.size() - filled);
        filled += more;
        ended = more == 0;
    }
    head.resize(filled);
    std::size_t served = 0;
    const ReadBytes whole = [&](char* buffer, std::size_t size) {
        const std::size_t again = head.copy(buffer, size, served);
        served += again;
        return again + (again == size || ended ? 0 : input(buffer + again, size - again));
    };
    return starts_packet_file(head) ? arrivals_in(whole, head, options) : read_other(whole, options);
}

}  // namespace bc635
