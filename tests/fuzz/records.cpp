// What other programs, the kernel and the card leave for us. The first byte says which. Any bytes are either refused or
// read, and a result that comes of them can be stored and loaded again.
#include <bc635/error.hpp>

#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "daemon/applications/memory_reader.hpp"
#include "daemon/capture/capture_mark.hpp"
#include "driver/card/time_format.hpp"
#include "engine/capture/interface_drops.hpp"
#include "engine/history/packing.hpp"
#include "engine/stacks/binary.hpp"
#include "engine/stacks/kernel_symbols.hpp"
#include "engine/stacks/memory_map.hpp"
#include "engine/system/interrupts.hpp"
#include "engine/system/kernel_setup.hpp"
#include "engine/timers/dispatcher.hpp"
#include "engine/trace/decoder.hpp"
#include "libbc635/formats/load.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace bc635::fuzz {
namespace {

using Input = std::string_view;

/// What the input is too short for stays as it is.
void fill(void* target, std::size_t size, Input& input) {
    input.remove_prefix(input.copy(static_cast<char*>(target), size));
}

template <typename Plain>
Plain take(Input& input) {
    Plain value{};
    fill(&value, sizeof value, input);
    return value;
}

std::vector<std::uint64_t> words_in(Input input) {
    std::vector<std::uint64_t> all(input.size() / 8);
    fill(all.data(), 8 * all.size(), input);
    return all;
}

void require_storable(const Result& result) {
    const Result loaded = parse_result(to_json(to_value(result)));
    require(std::ranges::equal(result.series, loaded.series, {}, &Series::histogram, &Series::histogram),
            "a stored result keeps every bucket");
}

/// The series of a slice of history. Its outline is JSON, which the readers' fuzzer covers.
void read_slice(Input input) {
    const std::string packed = pack_result({}, 0).append(input);
    try {
        ResultSum sum;
        sum.add(packed, 20'000 * kDay, {20'000 * kDay, kSecond});
        sum.add(packed, 20'000 * kDay + kSecond, {20'000 * kDay + kSecond, kSecond});
        for (const Series& series : sum.take().series) {
            std::string again;
            pack_histogram(again, series.histogram);
            Input rest = again;
            require(unpack_histogram(rest) == series.histogram && rest.empty(), "packing keeps every bucket");
        }
    } catch (const Error& error) {
        require_harmless(error.what());
    }
}

/// A loop's hello, and of its memory the counters, the entries that they announce, and the start of the spill.
void read_loop(Input input) {
    constexpr std::int64_t kNow = 10 * kSecond;
    const auto hello = take<loops::Hello>(input);
    if (!loops::is_loop_timing(hello.period_ns, hello.deadline_ns)) {
        return;
    }
    const auto memory = std::make_unique<loops::Memory>();
    fill(memory.get(), offsetof(loops::Memory, ring), input);
    fill(memory->ring.data(), memory->head % loops::Memory::kRoom * sizeof(loops::Entry), input);
    fill(&memory->spill, sizeof memory->spill, input);
    const auto reader = std::make_unique<daemon::MemoryReader>(*memory, hello, kNow);
    Result result = reader->take();
    for (const bool is_last : {false, true}) {
        reader->read({.now_ns = kNow, .unix_offset_ns = 20'000 * kDay, .spike_ns = kMillisecond, .is_last = is_last});
        result.merge(reader->take());
    }
    result.merge(reader->overdue());
    require_storable(result);
}

void serve_timer_orders(Input input) {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "there is a pair of sockets");
    const Fd client(ends[0]);
    require(write_all(client.get(), input) && shutdown(client.get(), SHUT_WR) == 0, "the orders fit in the socket");
    timers::Dispatcher service({});
    service.admit(Fd(ends[1]));
    std::thread serving([&] { service.run(); });
    std::array<char, 4096> ignored;
    while (read(client.get(), ignored.data(), ignored.size()) > 0) {
    }
    service.stop();
    serving.join();
    const Value left = service.figures();
    require(left["sets"] == Value(0) && left["reserved"] == Value(0) && left["active"] == Value(0),
            "a client that has gone holds nothing");
}

void read_program(Input input) {
    const Binary binary(file_with(input).get());
    const std::vector<std::uint64_t> stack(64, 1);
    for (std::uint64_t offset = 0; offset < input.size(); offset += 4) {
        const std::uint64_t address = binary.address_of(offset).value_or(0);
        binary.function_at(address);
        const auto caller = binary.caller(address, {0x1100, 0x1000, address}, {0x1000, stack});
        require(!caller || caller->stack > 0x1000, "a walk up the stack comes to an end");
    }
}

/// A perf sample, and a trace record with a name of its own length.
void read_kernel_records(Input input) {
    const std::vector<std::uint64_t> all = words_in(input);
    if (const std::optional<CallChain> chain = parse_call_chain(all)) {
        require(chain->kernel.size() + chain->user_stack.size() <= all.size(), "no frame is made up");
    }
    TraceDecoder decoder;
    require(decoder.learn({"irq", "irq_handler_entry", TraceEvent::Type::kIrqEntry, "irq", "name"},
                          "name: irq_handler_entry\nID: 1\nformat:\n"
                          "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
                          "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                          "\tfield:int irq;\toffset:8;\tsize:4;\tsigned:1;\n"
                          "\tfield:__data_loc char[] name;\toffset:12;\tsize:4;\tsigned:1;\n\n"),
            "the kernel's format is understood");
    if (const std::optional<TraceRecord> record = decoder.decode(input, 0)) {
        require(input.find(record->event.name) != Input::npos, "a name is from its record");
    }
}

void read_card_time(Input input) {
    const auto registers = take<TimeWords>(input);
    for (const TimeFormat format : {TimeFormat::kBinary, TimeFormat::kDecimal}) {
        const std::optional<CardTime> time = decode_time(registers, {format}, 2026);
        require(!time || time->unix_ns >= 0, "a card's time is after 1970");
    }
}

void read_capture_mark(Input input) {
    const Fd file = file_with(input);
    const auto gap = daemon::CaptureMark("/proc/self/fd/" + std::to_string(file.get())).gap();
    require(!gap || gap->start_ns > -kMinute, "a gap starts at a time");
}

/// /proc/interrupts, /proc/kallsyms, /proc/net/dev, /proc/PID/maps and /proc/cmdline.
void read_procfs_tables(Input text) {
    const InterruptTable table = parse_interrupts(text);
    for (const InterruptLine& line : table.lines) {
        require(!line.counts.empty() && line.counts.size() <= table.cpus.size(), "each count is of a CPU");
    }
    const std::array<std::uint64_t, 4> chain{0, 0xffffffff81000010, 0xffffffffc0001010, UINT64_MAX};
    require(KernelSymbols(text).frames(chain).size() <= chain.size(), "no frame is made up");
    InterfaceDrops drops;
    drops.more(text.substr(0, text.size() / 2), "any");
    drops.more(text, "any");
    const std::vector<Mapping> mappings = parse_memory_map(text);
    const Mapping* found = mapping_at(mappings, 0x1000);
    require(found == nullptr || (found->start <= 0x1000 && 0x1000 < found->end), "an address is in its mapping");
    for (const std::string& parameter : latency_parameters(text)) {
        require(!parameter.starts_with("root="), "only parameters that bear on latency are kept");
    }
}

void read_record(Input input) {
    const Input rest = input.substr(1);
    switch (input.front()) {
        case '\x7f':
            return read_program(input);
        case 'C':
            return read_card_time(rest);
        case 'H':
            return read_slice(rest);
        case 'K':
            return read_kernel_records(rest);
        case 'L':
            return read_loop(rest);
        case 'M':
            return read_capture_mark(rest);
        case 'T':
            return serve_timer_orders(rest);
        default:
            return read_procfs_tables(input);
    }
}

}  // namespace
}  // namespace bc635::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size > 0) {
        bc635::fuzz::read_record({reinterpret_cast<const char*>(data), size});
    }
    return 0;
}
