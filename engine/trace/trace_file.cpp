#include "engine/trace/trace_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <bit>

namespace bc635 {
namespace {

class TraceDatWriter {
public:
    template <typename Integer>
    void number(std::size_t value) {
        const auto sized = static_cast<Integer>(value);
        bytes.append(reinterpret_cast<const char*>(&sized), sizeof sized);
    }

    void word(std::string_view text) { bytes.append(text).push_back('\0'); }

    template <typename Size>
    void section(std::string_view text) {
        number<Size>(text.size());
        bytes.append(text);
    }

    std::string bytes;
};

std::string all_kernel_symbols() {
    const Fd file = open_file("/proc/kallsyms", O_RDONLY);
    return file ? read_all(file.get(), "/proc/kallsyms", 256U << 20) : "";
}

}  // namespace

std::string trace_dat(const TraceInstance& instance, const std::vector<Tracepoint>& tracepoints,
                      const std::map<int, std::deque<std::string>>& pages) {
    const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    TraceDatWriter out;
    out.word("\x17\x08\x44tracing6");
    out.number<std::uint8_t>(std::endian::native == std::endian::big ? 1 : 0);
    out.number<std::uint8_t>(sizeof(long));
    out.number<std::uint32_t>(page_size);
    for (const char* header : {"header_page", "header_event"}) {
        out.word(header);
        out.section<std::uint64_t>(instance.read(std::string("events/") + header).value_or(""));
    }
    out.number<std::uint32_t>(0);  // The formats of ftrace's own events.
    out.number<std::uint32_t>(tracepoints.size());
    for (const Tracepoint& tracepoint : tracepoints) {
        out.word(tracepoint.system);
        out.number<std::uint32_t>(1);
        out.section<std::uint64_t>(instance.read(tracepoint.folder() + "/format").value_or(""));
    }
    out.section<std::uint32_t>(all_kernel_symbols());
    out.section<std::uint32_t>("");  // The formats of trace_printk.
    out.section<std::uint64_t>(instance.read("../../saved_cmdlines").value_or(""));

    const int cpus = pages.empty() ? 0 : pages.rbegin()->first + 1;
    out.number<std::uint32_t>(cpus);
    out.word("flyrecord");
    const std::size_t data_start =
        (out.bytes.size() + 2 * sizeof(std::uint64_t) * cpus) / page_size * page_size + page_size;
    std::size_t offset = data_start;
    for (int cpu = 0; cpu < cpus; ++cpu) {
        const std::size_t size = pages.contains(cpu) ? pages.at(cpu).size() * page_size : 0;
        out.number<std::uint64_t>(offset);
        out.number<std::uint64_t>(size);
        offset += size;
    }
    out.bytes.resize(data_start);
    for (const auto& [cpu, its_pages] : pages) {
        for (const std::string& page : its_pages) {
            out.bytes += page;
        }
    }
    return std::move(out.bytes);
}

}  // namespace bc635
