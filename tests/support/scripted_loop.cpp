// An application whose loop obeys lines on standard input, and answers each with a number.
//     open NAME PERIOD_NS [OUTPUT]   what bc635_loop_open returns
//     cycles COUNT LATE_NS           that many at once, each this late
//     woke                           begins a cycle and leaves it unfinished
//     sealed COUNT                   cycles while any system call is fatal; answers with the page faults in them
//     scribble BYTE                  fills the shared memory; answers with how many bytes
//     truncate                       what ftruncate on the shared memory returns
//     fork                           leaves a child that lives until standard input ends
//     close                          what bc635_loop_close returns
#include <bc635/loop.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

namespace {

bc635_loop* loop = nullptr;

std::int64_t monotonic_ns() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

long run_cycles(long count, std::int64_t late_ns) {
    for (long cycle = 0; cycle < count; ++cycle) {
        bc635_loop_woke(loop, monotonic_ns() - late_ns);
        bc635_loop_done(loop);
    }
    return count;
}

/// On a thread of its own, which may only ask for its page faults, and end.
long run_sealed(long count) {
    long faults = -1;
    std::thread([&] {
        std::array<sock_filter, 5> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 2, 0),
                                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
                                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
        const sock_fprog filter{rules.size(), rules.data()};
        std::array<rusage, 2> usage{};
        monotonic_ns();
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
            getrusage(RUSAGE_THREAD, &usage[0]);
            run_cycles(count, 0);
            getrusage(RUSAGE_THREAD, &usage[1]);
            faults = usage[1].ru_minflt + usage[1].ru_majflt - usage[0].ru_minflt - usage[0].ru_majflt;
            syscall(SYS_exit, 0);
        }
    }).join();
    return faults;
}

long scribble(int byte) {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("memfd:bc635-loop") != std::string::npos) {
            const auto start = std::stoul(line, nullptr, 16);
            const auto size = std::stoul(line.substr(line.find('-') + 1), nullptr, 16) - start;
            std::memset(reinterpret_cast<void*>(start), byte, size);
            return static_cast<long>(size);
        }
    }
    return 0;
}

long truncate_memory() {
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        if (std::filesystem::read_symlink(entry).native().find("memfd:bc635-loop") != std::string::npos) {
            return ftruncate(std::stoi(entry.path().filename()), 0) == 0 ? 0 : -errno;
        }
    }
    return 0;
}

long obey(std::istream& words) {
    std::string command;
    std::string name;
    std::string output;
    long first = 0;
    long second = 0;
    words >> command;
    if (command == "open") {
        words >> name >> first >> output;
        const bc635_loop_options options{.size = sizeof options,
                                         .name = name.c_str(),
                                         .period_ns = first,
                                         .output = output.empty() ? nullptr : output.c_str()};
        return bc635_loop_open(&options, &loop);
    }
    words >> first >> second;
    if (command == "woke") {
        bc635_loop_woke(loop, monotonic_ns());
    } else if (command == "fork" && fork() == 0) {
        pollfd input{.fd = STDIN_FILENO};
        _exit(bc635_loop_close(loop) + poll(&input, 1, 60'000));
    }
    return command == "cycles"     ? run_cycles(first, second)
           : command == "sealed"   ? run_sealed(first)
           : command == "scribble" ? scribble(static_cast<int>(first))
           : command == "truncate" ? truncate_memory()
           : command == "close"    ? bc635_loop_close(loop)
                                   : 0;
}

}  // namespace

int main() try {
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        std::cout << obey(words) << '\n' << std::flush;
    }
} catch (const std::exception&) {
    return 1;
}
