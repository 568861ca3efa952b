#include "engine/stacks/user_names.hpp"

#include <bc635/spikes.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>
#include <tuple>

#include "engine/stacks/binary.hpp"
#include "engine/stacks/memory_map.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::chrono::milliseconds kLongestWaitForNames(250);
constexpr std::size_t kLargestMemoryMap = 16 << 20;
constexpr std::size_t kMostBinariesKept = 64;
constexpr std::string_view kVdso = "[vdso]";

/// Nothing if it is refused, and empty if the thread has gone.
std::optional<std::vector<Mapping>> read_mappings(int thread) {
    const Fd file = open_file(fmt::format("/proc/{}/maps", thread), O_RDONLY);
    if (!file && (errno == EACCES || errno == EPERM)) {
        return std::nullopt;
    }
    try {
        return parse_memory_map(read_all(file.get(), "a memory map", kLargestMemoryMap));
    } catch (const Error&) {
        return std::vector<Mapping>();
    }
}

/// A handle that has opened nothing yet, since a path may by now lead to a device or a pipe. The first way is exact,
/// also for a deleted file, but only root has it.
Fd find_mapped_file(int thread, const Mapping& mapping, struct stat& status) {
    Fd file = open_file(fmt::format("/proc/{}/map_files/{:x}-{:x}", thread, mapping.start, mapping.end), O_PATH);
    const bool exact = static_cast<bool>(file);
    if (!exact) {
        file = open_file(fmt::format("/proc/{}/root{}", thread, mapping.path), O_PATH);
    }
    const bool right =
        fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && (exact || status.st_ino == mapping.inode);
    return right ? std::move(file) : Fd();
}

}  // namespace

class UserNames::Reader {
public:
    std::vector<UserFrames> read(const std::vector<CallChain>& chains) {
        std::vector<UserFrames> all;
        std::optional<std::vector<Mapping>> mappings;
        int process = -1;
        for (const CallChain& chain : chains) {
            if (std::exchange(process, chain.process) != chain.process) {
                mappings = read_mappings(chain.thread);
            }
            UserFrames& one = all.emplace_back();
            one.refused = !mappings;
            if (Frames frames = mappings ? unwind(chain, *mappings) : Frames(); !frames.empty()) {
                if (const auto task = read_attribute(fmt::format("/proc/{}/comm", chain.thread))) {
                    one = {std::move(frames), *task};
                }
            }
        }
        return all;
    }

private:
    /// A program that is built anew often gets the inode of the old one.
    using Identity = std::tuple<dev_t, ino_t, off_t, time_t, long>;

    Frames unwind(const CallChain& chain, const std::vector<Mapping>& mappings) {
        std::optional<UserRegisters> registers = chain.user;
        // After an exec, the old program's stack is gone.
        if (!registers || (registers->stack != 0 && mapping_at(mappings, registers->stack) == nullptr)) {
            return {};
        }
        const StackCopy stack{registers->stack, chain.user_stack};
        Frames frames;
        for (std::size_t depth = 0; registers && depth < Cause::kMostFrames; ++depth) {
            // A return address follows its call, which can be the last thing in a function.
            const std::uint64_t place = registers->instruction - (frames.empty() ? 0 : 1);
            const Mapping* mapping = mapping_at(mappings, place);
            if (mapping == nullptr || !(mapping->path.starts_with('/') || mapping->path == kVdso)) {
                break;
            }
            const std::uint64_t offset = place - mapping->start + mapping->offset;
            const Binary* binary = binary_of(chain.thread, *mapping);
            const std::optional<std::uint64_t> address = binary != nullptr ? binary->address_of(offset) : std::nullopt;
            if (mapping->path == kVdso) {
                // It names only its entries, so one call would otherwise show as many stacks.
                if (frames.empty() || frames.back() != kVdso) {
                    frames.emplace_back(kVdso);
                }
            } else if (auto name = address ? binary->function_at(*address) : std::nullopt) {
                frames.push_back(std::move(*name));
            } else {
                frames.push_back(fmt::format("{}+{:#x}", Path(mapping->path).filename().string().substr(0, 100),
                                             address.value_or(offset)));
            }
            registers = address ? binary->caller(*address, *registers, stack) : std::nullopt;
        }
        return frames;
    }

    /// Valid until the next call.
    const Binary* binary_of(int thread, const Mapping& mapping) {
        if (mapping.path == kVdso) {
            return &vdso_;
        }
        struct stat status {};
        const Fd handle = find_mapped_file(thread, mapping, status);
        if (!handle) {
            return nullptr;
        }
        const Identity identity{status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                status.st_ctim.tv_nsec};
        if (const auto known = binaries_.find(identity); known != binaries_.end()) {
            return &known->second;
        }
        if (binaries_.size() == kMostBinariesKept || bytes_held_ > 2 * Binary::kLargestTables) {
            binaries_.clear();
            bytes_held_ = 0;
        }
        const Fd file = open_file(fmt::format("/proc/self/fd/{}", handle.get()), O_RDONLY | O_NONBLOCK);
        const Binary& binary = binaries_.try_emplace(identity, file.get()).first->second;
        bytes_held_ += binary.bytes_held();
        return &binary;
    }

    Binary vdso_;
    std::map<Identity, Binary> binaries_;
    std::size_t bytes_held_ = 0;
};

UserNames::UserNames() : reader_(std::make_shared<Reader>()) {}

std::vector<UserFrames> UserNames::frames(std::vector<CallChain> chains) {
    const std::size_t count = chains.size();
    if (count == 0 || (reading_.valid() && reading_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)) {
        return std::vector<UserFrames>(count);
    }
    std::packaged_task<std::vector<UserFrames>()> job(
        [reader = reader_, all = std::move(chains)] { return reader->read(all); });
    reading_ = job.get_future();
    try {
        std::thread thread(std::move(job));
        if (reading_.wait_for(kLongestWaitForNames) == std::future_status::ready) {
            thread.join();
            return reading_.get();
        }
        thread.detach();
    } catch (const std::exception&) {  // No thread or no memory, which is no reason to end a measurement.
        reading_ = {};
    }
    return std::vector<UserFrames>(count);
}

}  // namespace bc635
