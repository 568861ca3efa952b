#include "engine/trace/tracer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

extern "C" {
#include <kbuffer.h>
}

#include "engine/system/cpus.hpp"
#include "engine/trace/trace_file.hpp"
#include "engine/trace/untraced_timer.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kTraceBufferKib = 3072;
/// For a CPU of which only the IPIs are wanted: about 3,500.
constexpr std::size_t kSenderBufferKib = 128;
constexpr std::ptrdiff_t kMostEventsKept = 100'000;

/// Elsewhere the trace knows every task, and so the measuring thread, by another number.
void require_first_pid_namespace() {
    constexpr ino_t kFirstPidNamespace = 0xeffffffc;
    if (struct stat status{}; stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != kFirstPidNamespace) {
        throw environment_error(
            "in a PID namespace, the kernel's trace cannot be matched to tasks. Run on the host, or give the container "
            "--pid=host");
    }
}

void drop_oldest(std::vector<TraceEvent>& events, std::ptrdiff_t count) {
    events.erase(events.begin(), events.begin() + std::max<std::ptrdiff_t>(count, 0));
}

}  // namespace

struct Tracer::State {
    struct TracedCpu {
        OwnerLog owners;
        std::size_t buffer_kib = 0;
        Fd pipe;  ///< Only of a CPU that is traced in full. The others may be too many to keep open.
        std::vector<TraceEvent> events;
        std::int64_t last_event_ns = 0;
        std::int64_t read_ns = 0;
        UntracedTimer untraced_timer;
    };

    TraceExtras extras;
    TraceInstance instance;
    OwnInterrupts own_interrupts = OwnInterrupts::read();
    TraceDecoder decoder{own_interrupts.names};
    std::vector<Tracepoint> enabled;
    std::map<int, TracedCpu> cpus;
    std::map<int, std::deque<std::string>> pages_read;
    std::unique_ptr<kbuffer, void (*)(kbuffer*)> page_reader{
        kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST), kbuffer_free};
    std::string page = std::string(sysconf(_SC_PAGESIZE), '\0');

    Fd open_pipe(int cpu) const {
        return instance.open(fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu), O_RDONLY | O_NONBLOCK);
    }

    void take(const TraceRecord& record, TracedCpu& cpu) const {
        if (own_interrupts.timer_has_tracepoint) {
            keep(record, cpu);
        } else {
            cpu.untraced_timer.see(record, [&](const TraceRecord& one) { keep(one, cpu); });
        }
    }

    /// Thousands of timers may expire in one interrupt, and each wake a task. None of that may hide its entry.
    void keep(const TraceRecord& record, TracedCpu& cpu) const {
        const TraceEvent& event = record.event;
        cpu.owners.see(record);
        cpu.last_event_ns = event.time_ns;
        const bool wakes_another = event.type == TraceEvent::Type::kWaking && !extras.threads.empty() &&
                                   std::ranges::count(extras.threads, event.number) == 0;
        if (cpu.pipe && event.type <= TraceEvent::Type::kIdle && !wakes_another) {
            cpu.events.push_back(event);
        }
    }

    void decode_page(TracedCpu& cpu) {
        kbuffer* reader = page_reader.get();
        kbuffer_load_subbuffer(reader, page.data());
        bool follows_loss = kbuffer_missed_events(reader) != 0;
        unsigned long long stamp = 0;
        for (const void* bytes = kbuffer_read_event(reader, &stamp); bytes != nullptr;
             bytes = kbuffer_next_event(reader, &stamp)) {
            // An NMI can stamp its event out of turn.
            const std::int64_t time_ns = std::max(static_cast<std::int64_t>(stamp), cpu.last_event_ns);
            if (std::exchange(follows_loss, false)) {
                take({{.time_ns = time_ns}}, cpu);
            }
            const auto size = static_cast<std::size_t>(kbuffer_event_size(reader));
            if (const auto record = decoder.decode({static_cast<const char*>(bytes), size}, time_ns)) {
                take(*record, cpu);
            }
        }
    }

    void keep_page(const TracedCpu& cpu) {
        std::deque<std::string>& kept = pages_read[cpu.owners.cpu()];
        kept.push_back(page);
        if (kept.size() * page.size() > 2 * 1024 * cpu.buffer_kib) {
            kept.pop_front();
        }
    }

    void read(TracedCpu& cpu) {
        const Fd for_now = cpu.pipe ? Fd() : open_pipe(cpu.owners.cpu());
        const Fd& pipe = cpu.pipe ? cpu.pipe : for_now;
        // A busy CPU may write as fast as this reads, so it stops at the present.
        cpu.read_ns = now_ns(CLOCK_MONOTONIC);
        if (!pipe) {
            take({{.time_ns = cpu.read_ns}}, cpu);
        }
        while (cpu.last_event_ns < cpu.read_ns && 0 < ::read(pipe.get(), page.data(), page.size())) {
            decode_page(cpu);
            if (extras.for_saving) {
                keep_page(cpu);
            }
        }
        drop_oldest(cpu.events, std::ssize(cpu.events) - kMostEventsKept);
    }
};

Tracer::Tracer(const std::vector<int>& cpus, Traced what, TraceExtras extras) : state_(std::make_unique<State>()) {
    if (what != Traced::kTimerInterrupts) {
        require_first_pid_namespace();
    }
    state_->extras = std::move(extras);
    const TraceInstance& instance = state_->instance;
    instance.write("tracing_on", "0");
    instance.write("trace_clock", "mono");
    // An instance inherits these from the top level. record-cmd and record-tgid stay as they are: the kernel applies a
    // change to every instance, so other people's traces would lose their tasks' names.
    for (const char* option : {"overwrite", "nostacktrace", "nouserstacktrace"}) {
        tracefs_instance_file_write(instance.get(), "trace_options", option);
    }
    const std::vector<int> all = what == Traced::kOwners ? read_cpu_sets().online : cpus;
    instance.write("buffer_size_kb", std::to_string(what == Traced::kOwners ? kSenderBufferKib : 4));
    for (const int cpu : all) {
        state_->cpus.emplace(cpu, State::TracedCpu{OwnerLog(cpu, cpus), kSenderBufferKib});
    }
    for (const int cpu : cpus) {
        instance.write(fmt::format("per_cpu/cpu{}/buffer_size_kb", cpu), std::to_string(kTraceBufferKib));
        Fd pipe = state_->open_pipe(cpu);
        if (!pipe) {
            throw environment_error("cannot read the trace of CPU {}: {}", cpu, errno_text());
        }
        state_->cpus.insert_or_assign(cpu, State::TracedCpu{OwnerLog(cpu, cpus), kTraceBufferKib, std::move(pipe)});
    }
    if (tracefs_instance_set_affinity(instance.get(), format_cpu_list(all).c_str()) < 0) {
        throw environment_error("tracefs refuses to trace CPU {}: {}", format_cpu_list(all), errno_text());
    }
    state_->enabled = enable_tracepoints(instance, state_->decoder, what, state_->own_interrupts, cpus, all != cpus);
    for (auto& [number, cpu] : state_->cpus) {
        state_->take({{.time_ns = now_ns(CLOCK_MONOTONIC)}}, cpu);
    }
    instance.write("tracing_on", "1");
}

/// A lent instance outlasts this.
Tracer::~Tracer() {
    for (const Tracepoint& tracepoint : known_tracepoints()) {
        tracefs_instance_file_write(state_->instance.get(), (tracepoint.folder() + "/enable").c_str(), "0");
    }
}

std::vector<Path> Tracer::files_used(const Path& instance) {
    std::vector<Path> files{"free_buffer", "trace_options", "trace_clock", "buffer_size_kb", "tracing_cpumask"};
    for (const std::string& cpu : list_folder(instance / "per_cpu")) {
        files.insert(files.end(), {"per_cpu/" + cpu + "/buffer_size_kb", "per_cpu/" + cpu + "/trace_pipe_raw"});
    }
    for (const Tracepoint& tracepoint : known_tracepoints()) {
        const Path folder = tracepoint.folder();
        if (access((instance / folder).c_str(), F_OK) == 0) {
            files.insert(files.end(), {folder / "format", folder / "filter", folder / "enable"});
        }
    }
    files.emplace_back("tracing_on");  // Last, since an instance is claimed by it.
    return files;
}

std::span<const TraceEvent> Tracer::read(int cpu) {
    const auto found = state_->cpus.find(cpu);
    if (found == state_->cpus.end()) {
        return {};
    }
    state_->read(found->second);
    return found->second.events;
}

void Tracer::forget_before(int cpu, std::int64_t time_ns) {
    const auto found = state_->cpus.find(cpu);
    if (found == state_->cpus.end() || !found->second.pipe) {
        return;
    }
    std::vector<TraceEvent>& events = found->second.events;
    const auto needed = std::ranges::lower_bound(events, time_ns, {}, &TraceEvent::time_ns);
    drop_oldest(events, needed - events.begin() - kEventsLookedBack);
    if (events.capacity() > 8 * events.size()) {
        events.shrink_to_fit();
    }
    found->second.owners.forget_before(events.front().time_ns);
}

const OwnerLog* Tracer::owners(int cpu) const {
    const auto found = state_->cpus.find(cpu);
    return found == state_->cpus.end() ? nullptr : &found->second.owners;
}

std::vector<const OwnerLog*> Tracer::all_owners(std::int64_t time_ns) {
    std::vector<const OwnerLog*> all;
    for (auto& [number, cpu] : state_->cpus) {
        if (cpu.read_ns < time_ns) {
            state_->read(cpu);
        }
        all.push_back(&cpu.owners);
    }
    return all;
}

bool Tracer::traces(TraceEvent::Type type) const {
    return std::ranges::count(state_->enabled, type, &Tracepoint::type) > 0;
}

Fd Tracer::open_switch() const {
    return state_->instance.open("tracing_on", O_WRONLY);
}

std::string Tracer::as_file() {
    all_owners(kUnbounded);
    return trace_dat(state_->instance, state_->enabled, state_->pages_read);
}

}  // namespace bc635
