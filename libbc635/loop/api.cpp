#include <bc635/loop.hpp>

#include <fcntl.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/output_file.hpp"
#include "libbc635/client/folders.hpp"
#include "libbc635/loop/link.hpp"
#include "libbc635/loop/writer.hpp"

struct bc635_loop {
    bc635::loops::Hello hello;
    bc635::loops::Mapping memory;
    std::optional<bc635::OutputFile> output;
    std::optional<bc635::loops::Link> link;
    std::optional<bc635::loops::Writer> writer;
};

namespace bc635::loops {
namespace {

/// An Error for C++, with the number that C gets.
struct LoopError : Error {
    LoopError(int error_number, const Error& error) : Error(error), number(error_number) {}
    int number;
};

[[noreturn]] void fail_with_errno(std::string_view purpose) {
    const int number = errno;
    throw LoopError(number, environment_error("cannot {}: {}", purpose, errno_text(number)));
}

int outcome_of(const auto& action) noexcept {
    try {
        action();
        return 0;
    } catch (const LoopError& error) {
        return -error.number;
    } catch (const std::bad_alloc&) {
        return -ENOMEM;
    } catch (const std::exception&) {
        return -EIO;
    }
}

LoopError refusal_of(const bc635_loop& loop) {
    const int number = loop.link->refusal();
    return {number, environment_error("bc635d did not take the loop {}: {}", quote(loop.hello.name.data()),
                                      refusal_text(number))};
}

Hello hello_for(const Loop::Options& options) {
    Hello hello{.period_ns = options.period.count(),
                .deadline_ns = (options.deadline.count() == 0 ? options.period : options.deadline).count(),
                .opened_ns = now_ns(CLOCK_MONOTONIC),
                .unix_offset_ns = unix_offset_now_ns(),
                .pid = getpid()};
    if (!is_run_name(options.name)) {
        throw LoopError(EINVAL, bad_input("{} cannot name a loop; use {}, and not 'live'", quote(options.name),
                                          plain_name_rule(kLongestRunName)));
    }
    if (!is_loop_timing(hello.period_ns, hello.deadline_ns)) {
        throw LoopError(EINVAL, bad_input("a loop's period goes from 1us to a day, and its deadline from 0 to a day"));
    }
    options.name.copy(hello.name.data(), options.name.size());
    if (getrandom(&hello.program, sizeof hello.program, GRND_NONBLOCK) != sizeof hello.program) {
        hello.program = hello.opened_ns;
    }
    return hello;
}

void hold_output(bc635_loop& loop, const Path& path) {
    try {
        loop.output.emplace(path);
    } catch (const Error& error) {
        std::error_code ignored;
        const int number = access((path.parent_path() / ".").c_str(), W_OK) != 0 ? errno
                           : std::filesystem::is_directory(path, ignored)        ? EISDIR
                                                                                 : EIO;
        throw LoopError(number, error);
    }
}

/// The seals are what lets the daemon map it without fear of SIGBUS.
Fd make_memory(bc635_loop& loop) {
    Fd file(memfd_create("bc635-loop", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file || ftruncate(file.get(), sizeof(Memory)) != 0 ||
        fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        fail_with_errno("make a loop's memory");
    }
    loop.memory = map_loop_memory(file.get());
    if (!loop.memory) {
        fail_with_errno("map a loop's memory");
    }
    return file;
}

/// Runs each path of the two calls, so that their code is in memory, and then writes to every page of their data.
void rehearse(bc635_loop& loop) {
    Memory& memory = *loop.memory;
    std::construct_at(&memory);
    loop.writer.emplace(memory, Hello{.period_ns = kMicrosecond}, true);
    for (const std::int64_t ago_ns : {kMillisecond, std::int64_t{0}}) {
        bc635_loop_woke(&loop, now_ns(CLOCK_MONOTONIC) / kMicrosecond * kMicrosecond - ago_ns);
        bc635_loop_done(&loop);
        memory.tail = memory.head + 1;
    }
    std::construct_at(&memory);
    loop.writer.emplace(memory, loop.hello, loop.output.has_value());
    // Against swapping, where it is allowed.
    mlock(&memory, sizeof memory);
}

bc635_loop* open_loop(const Loop::Options& options) {
    auto loop = std::make_unique<bc635_loop>();
    loop->hello = hello_for(options);
    // Absolute, since the application may change its folder before they are used.
    if (!options.output.empty()) {
        hold_output(*loop, std::filesystem::absolute(options.output));
    }
    std::vector<Path> folders = run_folders_to_try(options.run_dir);
    std::ranges::for_each(folders, [](Path& folder) { folder = std::filesystem::absolute(folder); });
    Fd file = make_memory(*loop);
    rehearse(*loop);
    Link& link = loop->link.emplace(std::move(folders), loop->hello, std::move(file));
    if (link.refusal() != 0 && (link.refusal() != EACCES || !loop->output)) {
        throw refusal_of(*loop);
    }
    link.keep_offering();
    return loop.release();
}

Result result_of(const bc635_loop& loop, std::int64_t closed_ns) {
    const Hello& hello = loop.hello;
    Result result = loop.writer->result();
    utsname system{};
    uname(&system);
    result.label = hello.name.data();
    result.started_unix_ns = hello.opened_ns + hello.unix_offset_ns;
    result.duration_ns = closed_ns - hello.opened_ns;
    result.conditions = Value::Object{{"period_ns", hello.period_ns},
                                      {"deadline_ns", hello.deadline_ns},
                                      {"host", system.nodename},
                                      {"kernel", system.release}};
    result.conditions.update(scheduling_conditions(loop.writer->thread()));
    if (loop.link->refusal() != 0) {
        result.warnings.emplace_back(refusal_of(loop).what());
    }
    return result;
}

void close_loop(bc635_loop* raw) {
    // After a fork, the thread, the output and the daemon's attention are still the parent's.
    if (raw == nullptr || raw->hello.pid != getpid()) {
        return;
    }
    const std::unique_ptr<bc635_loop> loop(raw);
    const std::int64_t closed_ns = now_ns(CLOCK_MONOTONIC);
    loop->writer->close(closed_ns);
    loop->link->finish();
    if (loop->output) {
        loop->output->write(to_indented_json(to_value(result_of(*loop, closed_ns))));
    } else if (loop->link->refusal() != 0) {
        throw refusal_of(*loop);
    }
}

/// The thread and its CPU. gettid is a system call, but a thread's CPU clock is made from its ID.
std::pair<int, int> whereabouts() noexcept {
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return {~(clock >> 3), sched_getcpu()};
}

}  // namespace

std::string refusal_text(int error_number) {
    switch (error_number) {
        case EBUSY:
            return "another program has a loop of that name open; give each its own name";
        case EEXIST:
            return "a configured measurement has that name; choose another";
        case EPERM:
            return "that name holds another user's samples; choose another, or have root reset that measurement";
        case EACCES:
            return "permission denied; join the group that owns loops.sock";
        case ENOSPC:
            return "there is no room for another loop; close one, or reset one that has ended";
        case EAGAIN:
            return "this user has begun too many new runs; try again in a second";
        case EPROTO:
            return "the offer was not understood; use the libbc635 that came with the running bc635d";
        case EXDEV:
            return "the two have different monotonic clocks; run both in one time namespace";
        default:
            return errno_text(error_number) + "; see bc635d's log";
    }
}

}  // namespace bc635::loops

int bc635_loop_open(const bc635_loop_options* options, bc635_loop** out) {
    if (out == nullptr) {
        return -EINVAL;
    }
    *out = nullptr;
    if (options == nullptr || options->size < sizeof *options || options->name == nullptr) {
        return -EINVAL;
    }
    return bc635::loops::outcome_of([&] {
        *out = bc635::loops::open_loop({options->name, std::chrono::nanoseconds(options->period_ns),
                                        std::chrono::nanoseconds(options->deadline_ns),
                                        options->run_dir == nullptr ? "" : options->run_dir,
                                        options->output == nullptr ? "" : options->output});
    });
}

void bc635_loop_woke(bc635_loop* loop, int64_t due_ns) {
    if (loop != nullptr) {
        loop->writer->woke(due_ns, bc635::now_ns(CLOCK_MONOTONIC), bc635::loops::whereabouts);
    }
}

void bc635_loop_done(bc635_loop* loop) {
    if (loop != nullptr) {
        loop->writer->done(bc635::now_ns(CLOCK_MONOTONIC));
    }
}

int bc635_loop_close(bc635_loop* loop) {
    return bc635::loops::outcome_of([loop] { bc635::loops::close_loop(loop); });
}

namespace bc635 {

Loop::Loop(const Options& options) : loop_(loops::open_loop(options), bc635_loop_close) {}

void Loop::close() {
    loops::close_loop(loop_.release());
}

}  // namespace bc635
