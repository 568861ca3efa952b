#include "daemon/applications/program.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include <algorithm>

#include "libbc635/base/text.hpp"

namespace bc635::daemon {

void Program::answer(std::int32_t error_number) const noexcept {
    send(socket.get(), &error_number, sizeof error_number, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool Program::has_left() const noexcept {
    std::array<pollfd, 2> watched{{{socket.get(), POLLIN}, {process.get(), POLLIN}}};
    return poll(watched.data(), watched.size(), 0) > 0;
}

int Program::thread_here(int own_id) const {
    constexpr std::size_t kMostThreadsSearched = 512;
    if (peer.pid == hello.pid) {
        return own_id;
    }
    // It is in a container.
    const Path tasks = fmt::format("/proc/{}/task", peer.pid);
    std::vector<std::string> threads = list_folder(tasks);
    threads.resize(std::min(threads.size(), kMostThreadsSearched));
    for (const std::string& thread : threads) {
        const std::string status = read_attribute(tasks / thread / "status").value_or("");
        for (const std::string_view line : split(status, '\n')) {
            if (line.starts_with("NSpid:") && to_integer(words(line).back()) == own_id) {
                return static_cast<int>(to_integer(thread).value_or(0));
            }
        }
    }
    return 0;
}

std::set<int> Program::likely_cpus(std::size_t most) const {
    std::set<int> cpus;
    if (cpu_set_t allowed; sched_getaffinity(peer.pid, sizeof allowed, &allowed) == 0) {
        for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &allowed)) {
                cpus.insert(cpu);
            }
        }
    }
    return cpus.empty() || cpus.size() > most ? std::set{sched_getcpu()} : cpus;
}

}  // namespace bc635::daemon
