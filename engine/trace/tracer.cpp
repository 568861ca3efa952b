#include "engine/trace/tracer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

extern "C" {
#include <kbuffer.h>
}

#include "engine/system/cpus.hpp"
#include "engine/trace/decoder.hpp"
#include "engine/trace/instance.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr const char* kTraceBufferKib = "2048";
constexpr std::ptrdiff_t kMostEventsKept = 100'000;

void size_buffers(const TraceInstance& instance, const std::vector<int>& cpus) {
    instance.write("buffer_size_kb", "4");
    for (const int cpu : cpus) {
        instance.write(fmt::format("per_cpu/cpu{}/buffer_size_kb", cpu), kTraceBufferKib);
    }
    if (tracefs_instance_set_affinity(instance.get(), format_cpu_list(cpus).c_str()) < 0) {
        throw environment_error("tracefs refuses to trace CPU {}: {}", format_cpu_list(cpus), errno_text());
    }
}

std::string folder_of(const Tracepoint& tracepoint) {
    return fmt::format("events/{}/{}", tracepoint.system, tracepoint.event);
}

void enable_tracepoints(const TraceInstance& instance, TraceDecoder& decoder, Traced what) {
    for (const Tracepoint& tracepoint : known_tracepoints()) {
        const bool is_timer = tracepoint.fixed_name == kLocalTimerName;
        if (what == Traced::kTimerInterrupts && !is_timer) {
            continue;
        }
        const std::string folder = folder_of(tracepoint);
        const std::optional<std::string> format = instance.read(folder + "/format");
        if (format && decoder.learn(tracepoint, *format)) {
            instance.write(folder + "/enable", "1");
        } else if (what == Traced::kTimerInterrupts || tracepoint.system == "sched" || tracepoint.system == "irq") {
            throw environment_error("this kernel has no usable tracepoint {}:{}", tracepoint.system, tracepoint.event);
        }
    }
}

void drop_oldest(std::vector<TraceEvent>& events, std::ptrdiff_t count) {
    events.erase(events.begin(), events.begin() + std::max<std::ptrdiff_t>(count, 0));
}

}  // namespace

struct Tracer::State {
    struct TracedCpu {
        Fd pipe;
        std::vector<TraceEvent> events;
    };

    TraceInstance instance;
    TraceDecoder decoder;
    std::map<int, TracedCpu> cpus;
    std::unique_ptr<kbuffer, void (*)(kbuffer*)> page_reader{
        kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST), kbuffer_free};
    std::vector<char> page = std::vector<char>(sysconf(_SC_PAGESIZE));

    void decode_page(std::vector<TraceEvent>& events) {
        kbuffer* reader = page_reader.get();
        kbuffer_load_subbuffer(reader, page.data());
        bool follows_loss = kbuffer_missed_events(reader) != 0;
        unsigned long long stamp = 0;
        for (const void* record = kbuffer_read_event(reader, &stamp); record != nullptr;
             record = kbuffer_next_event(reader, &stamp)) {
            // An NMI can stamp its event out of turn.
            const std::int64_t time_ns = std::max(static_cast<std::int64_t>(stamp), events.back().time_ns);
            if (std::exchange(follows_loss, false)) {
                events.push_back({.time_ns = time_ns});
            }
            const auto size = static_cast<std::size_t>(kbuffer_event_size(reader));
            if (const auto event = decoder.decode({static_cast<const char*>(record), size}, time_ns)) {
                events.push_back(*event);
            }
        }
    }
};

Tracer::Tracer(const std::vector<int>& cpus, Traced what) : state_(std::make_unique<State>()) {
    const TraceInstance& instance = state_->instance;
    instance.write("tracing_on", "0");
    instance.write("trace_clock", "mono");
    // An instance inherits these from the top level. record-cmd and record-tgid stay as they are: the kernel applies a
    // change to every instance, so other people's traces would lose their tasks' names.
    for (const char* option : {"overwrite", "nostacktrace", "nouserstacktrace"}) {
        tracefs_instance_file_write(instance.get(), "trace_options", option);
    }
    size_buffers(instance, cpus);
    enable_tracepoints(instance, state_->decoder, what);
    for (const int cpu : cpus) {
        const std::string file = fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu);
        Fd pipe(tracefs_instance_file_open(instance.get(), file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
        if (!pipe) {
            throw environment_error("cannot read the trace of CPU {}: {}", cpu, errno_text());
        }
        state_->cpus[cpu] = {std::move(pipe), {{.time_ns = now_ns(CLOCK_MONOTONIC)}}};
    }
    instance.write("tracing_on", "1");
}

/// A lent instance outlasts this.
Tracer::~Tracer() {
    for (const Tracepoint& tracepoint : known_tracepoints()) {
        tracefs_instance_file_write(state_->instance.get(), (folder_of(tracepoint) + "/enable").c_str(), "0");
    }
}

std::vector<Path> Tracer::files_used(const Path& instance) {
    std::vector<Path> files{"free_buffer", "trace_options", "trace_clock", "buffer_size_kb", "tracing_cpumask"};
    for (const std::string& cpu : list_folder(instance / "per_cpu")) {
        files.insert(files.end(), {"per_cpu/" + cpu + "/buffer_size_kb", "per_cpu/" + cpu + "/trace_pipe_raw"});
    }
    for (const Tracepoint& tracepoint : known_tracepoints()) {
        files.insert(files.end(), {folder_of(tracepoint) + "/format", folder_of(tracepoint) + "/enable"});
    }
    files.emplace_back("tracing_on");  // Last, since an instance is claimed by it.
    return files;
}

std::span<const TraceEvent> Tracer::read(int cpu) {
    const auto found = state_->cpus.find(cpu);
    if (found == state_->cpus.end()) {
        return {};
    }
    auto& [pipe, events] = found->second;
    // A busy CPU may write as fast as this reads, so it stops at the present.
    const std::int64_t present_ns = now_ns(CLOCK_MONOTONIC);
    while (events.back().time_ns<present_ns&& ::read(pipe.get(), state_->page.data(), state_->page.size())> 0) {
        state_->decode_page(events);
    }
    drop_oldest(events, std::ssize(events) - kMostEventsKept);
    return events;
}

void Tracer::forget_before(int cpu, std::int64_t time_ns) {
    const auto found = state_->cpus.find(cpu);
    if (found == state_->cpus.end()) {
        return;
    }
    std::vector<TraceEvent>& events = found->second.events;
    const auto needed = std::ranges::lower_bound(events, time_ns, {}, &TraceEvent::time_ns);
    drop_oldest(events, needed - events.begin() - kEventsLookedBack);
    if (events.capacity() > 8 * events.size()) {
        events.shrink_to_fit();
    }
}

}  // namespace bc635
