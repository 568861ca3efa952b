#include "engine/stacks/kernel_symbols.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "libbc635/arch/kernel_frames.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kLargestKallsyms = 128 << 20;
/// Reading takes a tenth of a second.
constexpr std::int64_t kShortestTimeBetweenReads = 2 * kSecond;

}  // namespace

KernelSymbols::KernelSymbols(std::string_view text) {
    std::string_view last_module;
    std::uint32_t modules = 0;
    for (const std::string_view line : split(text, '\n')) {  // ADDRESS TYPE NAME, and perhaps a tab and [MODULE]
        std::uint64_t address = 0;
        const std::string_view rest =
            line.substr(std::from_chars(line.begin(), line.end(), address, 16).ptr - line.begin());
        if (address == 0 || rest.size() < 4 || std::string_view("tTwW").find(rest[1]) == std::string_view::npos) {
            continue;
        }
        const std::string_view name = rest.substr(3, rest.find('\t', 3) - 3);
        const std::string_view module = rest.substr(3 + name.size());
        // BPF programs and trampolines come and go unannounced. The others are no functions.
        if (module == "\t[bpf]" || module.starts_with("\t[__builtin") || name.starts_with("__pfx_") ||
            is_mapping_symbol(name)) {
            continue;
        }
        modules += std::exchange(last_module, module) == module ? 0 : 1;
        symbols_.push_back({address, static_cast<std::uint32_t>(names_.size()), module.empty() ? 0 : modules});
        names_.append(name).push_back('\0');
    }
    // Of several names for one address, the kernel lists the best first.
    const auto of_modules = std::ranges::is_sorted_until(symbols_, {}, &Symbol::address);
    std::ranges::stable_sort(of_modules, symbols_.end(), {}, &Symbol::address);
    std::ranges::inplace_merge(symbols_, of_modules, {}, &Symbol::address);
    const auto same_place = [](const Symbol& one, const Symbol& other) { return one.address == other.address; };
    symbols_.erase(std::unique(symbols_.begin(), symbols_.end(), same_place), symbols_.end());
    symbols_.shrink_to_fit();
    names_.shrink_to_fit();
}

const KernelSymbols::Symbol* KernelSymbols::find(std::uint64_t address) const noexcept {
    constexpr std::uint64_t kSmallestPage = 4096;
    const auto next = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
    if (next == symbols_.begin()) {
        return nullptr;
    }
    // Sizes are not listed. Of a module's last function, only its first page is surely that module's.
    const Symbol& symbol = next[-1];
    const bool is_last = next == symbols_.end() || next->module != symbol.module;
    return is_last && address / kSmallestPage != symbol.address / kSmallestPage ? nullptr : &symbol;
}

bool KernelSymbols::is_built_in(std::uint64_t address) const noexcept {
    const Symbol* symbol = find(address);
    return symbol != nullptr && symbol->module == 0;
}

Frames KernelSymbols::frames(std::span<const std::uint64_t> chain) const {
    Frames named;
    for (const std::uint64_t address : chain) {
        // A return address follows its call, which can be the last thing in a function.
        const bool was_interrupted = named.empty() || is_interrupt_entry(named.back());
        if (const Symbol* symbol = find(was_interrupted ? address : address - 1)) {
            named.push_back(function_name(&names_[symbol->name]));
        } else if (named.empty() || named.back() != kUnnamedKernelFrames) {
            named.emplace_back(kUnnamedKernelFrames);
        }
    }
    return named;
}

KernelNames::KernelNames(Fd kallsyms) : kallsyms_(std::move(kallsyms)) {
    // Some hundred variables may come before the first function.
    std::string start;
    std::string page(4096, '\0');
    for (ssize_t size = 0;
         start.size() < 64 * page.size() && (size = read(kallsyms_.get(), page.data(), page.size())) > 0;) {
        start.append(page, 0, size);
    }
    if (KernelSymbols(start).empty()) {
        throw environment_error("/proc/kallsyms hides its addresses. Run as root, with sysctl kernel.kptr_restrict=1");
    }
}

std::string KernelNames::function_at(std::uint64_t address) {
    const Frames named = frames({&address, 1});
    return named.empty() || named.front() == kUnnamedKernelFrames ? "" : named.front();
}

Frames KernelNames::frames(std::span<const std::uint64_t> chain) {
    if (std::ranges::all_of(chain, [&](std::uint64_t address) { return symbols_.is_built_in(address); })) {
        return symbols_.frames(chain);
    }
    const std::optional<std::int64_t> uevents = read_integer_attribute("/sys/kernel/uevent_seqnum");
    if (read_ns_ && uevents && uevents == uevents_) {
        return symbols_.frames(chain);
    }
    if (read_ns_ && now_ns(CLOCK_MONOTONIC) - *read_ns_ < kShortestTimeBetweenReads) {
        std::vector<std::uint64_t> sure(chain.begin(), chain.end());
        std::ranges::replace_if(
            sure, [&](std::uint64_t address) { return !symbols_.is_built_in(address); }, 0);
        return symbols_.frames(sure);
    }
    try {
        lseek(kallsyms_.get(), 0, SEEK_SET);
        symbols_ = KernelSymbols(read_all(kallsyms_.get(), "/proc/kallsyms", kLargestKallsyms));
    } catch (const Error&) {
        symbols_ = KernelSymbols();
    }
    uevents_ = uevents;
    read_ns_ = now_ns(CLOCK_MONOTONIC);
    return symbols_.frames(chain);
}

}  // namespace bc635
