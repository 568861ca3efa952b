#include "cli/qualify/loads.hpp"

#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

/// For one of at most four workers.
std::int64_t mebibytes_to_use(std::int64_t free_bytes) {
    return std::clamp<std::int64_t>(free_bytes / 16 / kMebibyte, 1, 128);
}

std::int64_t available_memory() {
    const std::string text = read_attribute("/proc/meminfo").value_or("");
    const std::vector<std::string_view> fields = words(text);
    const auto label = std::ranges::find(fields, "MemAvailable:");
    return fields.end() - label > 1 ? to_integer(label[1]).value_or(0) * 1024 : 0;
}

/// Nothing unless the folder is on a disk, and can be written to.
std::optional<std::int64_t> free_disk_bytes(const Path& folder) {
    struct statfs facts {};
    if (statfs(folder.c_str(), &facts) != 0 || facts.f_type == TMPFS_MAGIC || facts.f_type == RAMFS_MAGIC ||
        access(folder.c_str(), W_OK | X_OK) != 0) {
        return std::nullopt;
    }
    return static_cast<std::int64_t>(facts.f_bavail) * facts.f_bsize;
}

}  // namespace

std::vector<std::string> stock_load_names() {
    return {"cpu", "memory", "disk", "scheduler", "network"};
}

PhaseLoad stock_load(const std::string& name, const Path& folder, std::int64_t longest_ns) {
    PhaseLoad load{.name = name, .is_stock = true};
    const std::size_t cpus = read_cpu_sets().allowed.size();
    const std::size_t few = std::min<std::size_t>(cpus, 4);
    Path place = folder;
    std::string stressors;
    if (name == "cpu") {
        stressors = fmt::format("--cpu {}", cpus);
    } else if (name == "memory") {
        stressors =
            fmt::format("--vm {} --vm-bytes {}M --vm-method write64", few, mebibytes_to_use(available_memory()));
    } else if (name == "disk") {
        place = free_disk_bytes(folder) ? folder : "/var/tmp";
        const std::optional<std::int64_t> free_bytes = free_disk_bytes(place);
        load.obstacle = free_bytes ? "" : "neither --output nor /var/tmp is on a disk; give an --output that is";
        // Small synced writes make many interrupts, and little wear.
        stressors = fmt::format("--hdd {} --hdd-bytes {}M --hdd-write-size 4K --hdd-opts fsync", few,
                                mebibytes_to_use(free_bytes.value_or(0)));
    } else if (name == "scheduler") {
        stressors = fmt::format("--switch {} --fork 1", cpus);
    } else {
        // stress-ng listens on every address whatever it is told, and would talk to any server that has its port.
        load.confinement.own_network = true;
        stressors = fmt::format("--sock {}", (cpus + 1) / 2);
    }
    load.confinement.scratch =
        std::filesystem::absolute(place) / fmt::format(".bc635-scratch-{}", now_ns(CLOCK_REALTIME));
    // It takes being ended for a fault, and says so even with --quiet.
    load.command =
        fmt::format("stress-ng {} --oomable --abort --timeout {} >/dev/null 2>&1", stressors, longest_ns / kSecond);
    return load;
}

LoadUsage LoadUsage::so_far() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    const auto ns = [](const timeval& time) { return time.tv_sec * kSecond + time.tv_usec * kMicrosecond; };
    return {ns(used.ru_utime) + ns(used.ru_stime), used.ru_oublock * 512};
}

std::string judge_usage(const LoadUsage& before, const LoadUsage& after, std::int64_t length_ns) {
    // A slow disk leaves its writers little to do.
    const bool kept_writing = (after.written_bytes - before.written_bytes) / (32 << 10) > length_ns / kSecond + 2;
    const std::int64_t cpu_ns = after.cpu_ns - before.cpu_ns;
    if (kept_writing || cpu_ns >= length_ns / 10) {
        return "";
    }
    return fmt::format("the load did not really run: it used {} of CPU time in {}",
                       format_duration(cpu_ns / kMillisecond * kMillisecond),
                       format_duration(length_ns / kMillisecond * kMillisecond));
}

}  // namespace bc635::cli
